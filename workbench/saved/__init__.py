"""Fitted models on disk: their stable names, their files, and migrations from older formats."""
