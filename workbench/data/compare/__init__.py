"""Comparing groups, as in an experiment."""
