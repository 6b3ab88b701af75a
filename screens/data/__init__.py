"""Stage 2: what is in the table, and how it was read."""
