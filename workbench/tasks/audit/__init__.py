"""Predictions made elsewhere: from the columns of a table to scored rows."""
