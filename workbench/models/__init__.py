"""The models, and the race between them."""
