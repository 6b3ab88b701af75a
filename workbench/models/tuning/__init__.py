"""Searching a model's parameters."""
