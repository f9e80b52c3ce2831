"""Standard errors, intervals, tests and effects."""
