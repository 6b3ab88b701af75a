"""Training the saved recipe on newer rows, and comparing the two models."""
