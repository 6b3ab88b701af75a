"""Forecasting: series, backtests and the next periods."""
