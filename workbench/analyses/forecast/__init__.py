"""Looking at the backtests of a forecast."""
