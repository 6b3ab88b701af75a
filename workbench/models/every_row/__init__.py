"""After a race on a sample: LightGBM on all the rows of a table that does not fit in memory."""
