"""Solvers see an objective and nothing else, and return their outcome as data."""
