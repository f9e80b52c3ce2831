"""The two products that a sweep needs, for each way that rows lie in memory.

A layout holds the rows, the coefficients (scores × terms) and the gradient to add to. On the
`count` rows from `start`, `multiply` adds X·coef to `tile` (scores × rows), and `accumulate`
adds `tile`·X to the gradient. Past `count`, a tile of residuals is zero. Indices are unsigned so
that Numba leaves out the checks for negative ones, which would stop the loops from vectorising.
"""

from typing import Any, NamedTuple

from numba.extending import overload
from numpy import uint64
from numpy.typing import NDArray

from logitry.arrays import Floats, Ints
from logitry.kernels.compiler import LINE_BYTES, LONG_ROW, REORDERED, centred, prefetch
from logitry.kernels.panels import add_combinations, add_dots


def multiply(rows: Any, start: int, count: int, tile: Floats) -> None:
    raise TypeError("Only a kernel can call this.")


def accumulate(rows: Any, start: int, count: int, tile: Floats) -> None:
    raise TypeError("Only a kernel can call this.")


# While compiling, a call resolves to the static method of that name in the layout's class.
@overload(multiply, jit_options={"fastmath": REORDERED}, strict=False)  # type: ignore[untyped-decorator]
def _choose_multiply(rows: Any, start: int, count: int, tile: Floats) -> Any:
    return rows.instance_class.multiply


@overload(accumulate, jit_options={"fastmath": REORDERED}, strict=False)  # type: ignore[untyped-decorator]
def _choose_accumulate(rows: Any, start: int, count: int, tile: Floats) -> Any:
    return rows.instance_class.accumulate


class RowMajor(NamedTuple):
    """Cell (i, j) is flat[i * stride + j]. Four rows share each load of a coefficient."""

    flat: NDArray[Any]
    stride: int
    centre: Floats
    coef: Floats
    gradient: Floats

    @staticmethod
    def multiply(rows: Any, start: int, count: int, tile: Floats) -> None:
        x, stride, centre, coef, _ = rows
        last = start + count - 1
        for k in range(len(coef)):
            for i in range(0, count, 4):
                a, b = uint64((start + i) * stride), uint64(min(start + i + 1, last) * stride)
                c = uint64(min(start + i + 2, last) * stride)
                d = uint64(min(start + i + 3, last) * stride)
                za = zb = zc = zd = 0.0
                for j in range(uint64(len(centre))):
                    za += centred(x[a + j], centre[j]) * coef[k, j]
                    zb += centred(x[b + j], centre[j]) * coef[k, j]
                    zc += centred(x[c + j], centre[j]) * coef[k, j]
                    zd += centred(x[d + j], centre[j]) * coef[k, j]
                tile[k, i] += za
                tile[k, i + 1] += zb
                tile[k, i + 2] += zc
                tile[k, i + 3] += zd

    @staticmethod
    def accumulate(rows: Any, start: int, count: int, tile: Floats) -> None:
        x, stride, centre, _, gradient = rows
        last = start + count - 1
        for k in range(len(gradient)):
            for i in range(0, count, 4):
                a, b = uint64((start + i) * stride), uint64(min(start + i + 1, last) * stride)
                c = uint64(min(start + i + 2, last) * stride)
                d = uint64(min(start + i + 3, last) * stride)
                ra, rb, rc, rd = tile[k, i], tile[k, i + 1], tile[k, i + 2], tile[k, i + 3]
                # These rows are cached, so memory is idle: start on the next tile.
                for ahead in range(
                    0, 4 * stride if stride < LONG_ROW else 0, LINE_BYTES // x.itemsize
                ):
                    prefetch(x, (start + count + i) * stride + ahead)
                for j in range(uint64(len(centre))):
                    gradient[k, j] += (
                        centred(x[a + j], centre[j]) * ra
                        + centred(x[b + j], centre[j]) * rb
                        + centred(x[c + j], centre[j]) * rc
                        + centred(x[d + j], centre[j]) * rd
                    )


class ColumnMajor(NamedTuple):
    """Cell (i, j) is flat[j * stride + i]. Four columns share each load of a logit."""

    flat: NDArray[Any]
    stride: int
    centre: Floats
    coef: Floats
    gradient: Floats

    @staticmethod
    def multiply(rows: Any, start: int, count: int, tile: Floats) -> None:
        x, stride, centre, coef, _ = rows
        whole = len(centre) // 4 * 4
        for k in range(len(coef)):
            for j in range(0, whole, 4):
                a, step = uint64(j * stride + start), uint64(stride)
                b, c, d = a + step, a + step + step, a + step + step + step
                ma, mb, mc, md = centre[j], centre[j + 1], centre[j + 2], centre[j + 3]
                wa, wb, wc, wd = coef[k, j], coef[k, j + 1], coef[k, j + 2], coef[k, j + 3]
                for i in range(uint64(count)):
                    tile[k, i] += (
                        centred(x[a + i], ma) * wa
                        + centred(x[b + i], mb) * wb
                        + centred(x[c + i], mc) * wc
                        + centred(x[d + i], md) * wd
                    )
            for j in range(whole, len(centre)):
                a, ma, wa = uint64(j * stride + start), centre[j], coef[k, j]
                for i in range(uint64(count)):
                    tile[k, i] += centred(x[a + i], ma) * wa

    @staticmethod
    def accumulate(rows: Any, start: int, count: int, tile: Floats) -> None:
        x, stride, centre, _, gradient = rows
        for k in range(len(gradient)):
            for j in range(len(centre)):
                a, mean, product = uint64(j * stride + start), centre[j], 0.0
                for i in range(uint64(count)):
                    product += centred(x[a + i], mean) * tile[k, i]
                gradient[k, j] += product


class Buffered(NamedTuple):
    """For several scores: a tile is centred once, into `buffer`, which lies as the rows do.

    Its arrays are padded with zeros, to a multiple of three scores and of eight terms.
    """

    flat: NDArray[Any]
    stride: int
    by_rows: bool
    centre: Floats
    coef: Floats
    gradient: Floats
    buffer: Floats
    padded: Floats  # a copy of the tile

    @staticmethod
    def multiply(rows: Any, start: int, count: int, tile: Floats) -> None:
        x, stride, by_rows, centre, coef, _, buffer, padded = rows
        for k in range(len(padded)):
            for i in range(padded.shape[1]):
                padded[k, i] = 0.0
        if by_rows:
            for i in range(count):
                a = uint64((start + i) * stride)
                for j in range(uint64(len(centre))):
                    buffer[i, j] = x[a + j] - centre[j]
            add_dots(coef, buffer, padded)
        else:
            for column in range(len(centre)):
                a, mean = uint64(column * stride + start), centre[column]
                for row in range(uint64(count)):
                    buffer[column, row] = x[a + row] - mean
            add_combinations(coef, buffer, padded)
        for k in range(len(tile)):
            for i in range(count):
                tile[k, i] += padded[k, i]

    @staticmethod
    def accumulate(rows: Any, start: int, count: int, tile: Floats) -> None:
        _, _, by_rows, _, _, gradient, buffer, padded = rows
        for k in range(len(tile)):
            for i in range(tile.shape[1]):
                padded[k, i] = tile[k, i]
        if by_rows:
            add_combinations(padded, buffer, gradient)
        else:
            add_dots(padded, buffer, gradient)


class CompressedRows(NamedTuple):
    """A CSR matrix, for one score."""

    values: NDArray[Any]
    columns: Ints
    row_starts: Ints
    coef: Floats
    gradient: Floats

    @staticmethod
    def multiply(rows: Any, start: int, count: int, tile: Floats) -> None:
        values, columns, row_starts, coef, _ = rows
        for i in range(count):
            logit = 0.0
            for at in range(uint64(row_starts[start + i]), uint64(row_starts[start + i + 1])):
                logit += values[at] * coef[0, uint64(columns[at])]
            tile[0, i] += logit

    @staticmethod
    def accumulate(rows: Any, start: int, count: int, tile: Floats) -> None:
        values, columns, row_starts, _, gradient = rows
        for i in range(count):
            residual = tile[0, i]
            for at in range(uint64(row_starts[start + i]), uint64(row_starts[start + i + 1])):
                gradient[0, uint64(columns[at])] += values[at] * residual


class Coded(NamedTuple):
    """Numbers in any layout, and for each category (a row of `slots`) an index into `coef`."""

    numbers: Any
    slots: Ints
    coef: Floats
    gradient: Floats

    @staticmethod
    def multiply(rows: Any, start: int, count: int, tile: Floats) -> None:
        numbers, slots, coef, _ = rows
        multiply(numbers, start, count, tile)
        for k in range(len(coef)):
            for category in range(len(slots)):
                for i in range(uint64(count)):
                    tile[k, i] += coef[k, slots[category, uint64(start) + i]]

    @staticmethod
    def accumulate(rows: Any, start: int, count: int, tile: Floats) -> None:
        numbers, slots, _, gradient = rows
        accumulate(numbers, start, count, tile)
        for k in range(len(gradient)):
            for i in range(uint64(count)):
                for category in range(len(slots)):
                    gradient[k, slots[category, uint64(start) + i]] += tile[k, i]
