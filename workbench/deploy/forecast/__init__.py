"""A saved forecast: its record and its history, and the next periods from them."""
