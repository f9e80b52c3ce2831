"""The largest inputs that are taken. Anything larger is refused at once, and not after an hour."""

from logitry.errors import InputError, counted

MOST_CLASSES = 2_000
MOST_LEVELS = 1_000_000
# In a table with a header. Arrays and sparse matrices have no limit.
MOST_COLUMNS = 200_000
MOST_LIBSVM_COLUMNS = 20_000_000
LONGEST_LINE = 32_000_000  # bytes


def continuous_target(name: str, n_distinct: int, n_rows: int, example: object) -> InputError:
    return InputError(
        f"The target {name!r} looks continuous: it has {counted(n_distinct, 'distinct value')} in "
        f"{counted(n_rows, 'row')}, such as {example!r}. A classifier takes up to "
        f"{MOST_CLASSES:,} classes, as text or whole numbers. Choose another column, or cut this "
        "one into ranges."
    )


def check_columns(count: int, where: str) -> None:
    if count > MOST_COLUMNS:
        raise InputError(
            f"There are {count:,} columns in {where}, and the limit is {MOST_COLUMNS:,}. Give so "
            "wide a table as an array, a sparse matrix or a LIBSVM file."
        )
