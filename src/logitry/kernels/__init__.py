"""Numba loops over plain arrays. Import them late: small inputs never load the compiler."""
