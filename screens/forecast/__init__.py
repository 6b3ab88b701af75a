"""The views of a forecast."""
