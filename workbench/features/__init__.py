"""The steps of a recipe, and the evidence on which of them help."""
