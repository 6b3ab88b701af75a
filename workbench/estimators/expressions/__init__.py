"""The expression language of `filter_rows` and `derive`."""
