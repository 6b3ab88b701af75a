"""The steps of a recipe: for each, its keys, its transformer and its source."""
