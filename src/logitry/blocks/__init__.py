"""Some rows of a design matrix, and their algebra."""
