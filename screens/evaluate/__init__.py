"""Stage 5: how good the model is, where it fails and what it relies on."""
