"""Stage 1: what to predict, what counts as success, and what is known when."""
