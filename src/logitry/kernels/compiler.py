"""How kernels are compiled, and what must be true of their arguments."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic
from numpy.typing import NDArray

F = TypeVar("F", bound=Callable[..., Any])

# Sums may be reordered so that they vectorise. Full fastmath would also delete NaN checks.
REORDERED = {"reassoc", "contract"}

LINE_BYTES = 64  # of the cache; one `prefetch` brings in a line
# The processor sees for itself that a row of so many cells is being read, and needs no hint.
LONG_ROW = 512
CELLS_AHEAD = 1024


def kernel(*, fastmath: set[str] | bool = False) -> Callable[[F], F]:
    """Compile on first use, without the GIL, and cache on disk where that can be written."""
    options = {"nogil": True, "error_model": "numpy", "fastmath": fastmath}

    def compile_later(function: F) -> F:
        try:
            return cast(F, numba.njit(cache=True, **options)(function))
        except RuntimeError:
            return cast(F, numba.njit(**options)(function))

    return compile_later


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """Numba compiles writable and read-only arrays separately, so inputs are all read-only."""
    view = array.view()
    view.flags.writeable = False
    return view


def _float_from_bits(_: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], ir.DoubleType())

    return types.float64(types.int64), emit


def _centred(_: Any, value: Any, centre: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        widened = context.cast(builder, arguments[0], value, types.float64)
        # Any flag at all keeps Numba from adding the caller's own.
        return builder.fsub(widened, arguments[1], flags=("nsz",))

    return types.float64(value, types.float64), emit


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        flag = ir.IntType(32)
        declared = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, flag, flag, flag])
        hint = cgutils.get_or_insert_function(builder.module, declared, "llvm.prefetch.p0")
        to_read, into_level_2, as_data = flag(0), flag(2), flag(1)
        builder.call(hint, [address, to_read, into_level_2, as_data])
        return context.get_dummy_value()

    return types.void(array, index), emit


float_from_bits: Callable[[Any], float] = intrinsic(_float_from_bits)
# value - centre, which no reordering may split up: that is what keeps a timestamp's digits.
centred: Callable[[Any, Any], float] = intrinsic(_centred)
# Asks for array[index] to be cached. It is only a hint, so an index past the end is harmless.
prefetch: Callable[[Any, Any], None] = intrinsic(_prefetch)
