"""Rows that live on Dask's workers. Only this package imports Dask."""

from logitry.errors import InputError

try:
    import distributed  # noqa: F401
except ImportError as error:
    raise InputError(
        "Working on Dask needs the dask extra, which is not installed. In logitry's checkout, run: "
        'pip install ".[dask]"'
    ) from error
