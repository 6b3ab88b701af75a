"""How good a model is, where it fails and what it relies on."""
