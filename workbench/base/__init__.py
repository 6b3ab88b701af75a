"""What every layer stands on: the recipe, errors, metrics, splits, project files and jobs."""
