"""The largest inputs that are taken. Anything larger is refused at once, and not after an hour."""

from logitry.errors import InputError

MOST_CLASSES = 2_000
MOST_LEVELS = 1_000_000
# In a table with a header. Arrays and sparse matrices have no limit.
MOST_COLUMNS = 200_000
MOST_LIBSVM_COLUMNS = 20_000_000
LONGEST_LINE = 32_000_000  # bytes


def check_columns(count: int, where: str) -> None:
    if count > MOST_COLUMNS:
        raise InputError(
            f"There are {count:,} columns in {where}, and the limit is {MOST_COLUMNS:,}. Give so "
            "wide a table as an array, a sparse matrix or a LIBSVM file."
        )
