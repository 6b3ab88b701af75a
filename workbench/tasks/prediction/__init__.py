"""Predicting a label or a number for each row."""
