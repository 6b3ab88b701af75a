"""Stage 4: the race, how it is set up and validated, and earlier runs."""
