"""Searching a model's parameters by grid, at random, or with Optuna's TPE."""
