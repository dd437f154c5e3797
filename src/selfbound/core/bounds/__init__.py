"""Formulas: numbers in, a value and its slopes out. NumPy and SciPy only."""
