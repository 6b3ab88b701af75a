"""Drift and decay of a saved model on new rows."""
