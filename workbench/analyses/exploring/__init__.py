"""What the Data stage shows of a table."""
