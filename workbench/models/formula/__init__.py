"""Symbolic regression: short equations, found in the data and traded against their error."""
