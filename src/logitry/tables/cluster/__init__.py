"""Rows that live on Dask's workers. Only this package imports Dask."""
