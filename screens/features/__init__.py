"""Stage 3: the steps, what the data suggests, and which columns matter."""
