"""Segments of rows, without a target."""
