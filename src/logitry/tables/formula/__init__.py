"""Formulas: parsed once, stored as plain data, and evaluated by a closed set of transforms."""
