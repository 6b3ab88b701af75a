"""Forecasting: rows as series, the models that continue them, and their backtests."""
