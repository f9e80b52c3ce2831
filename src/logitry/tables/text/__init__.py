"""Tells whether a column of text holds numbers, dates or categories, and reads it as such."""
