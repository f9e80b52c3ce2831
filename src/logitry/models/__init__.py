"""Functions from a data set to a frozen fitted value."""
