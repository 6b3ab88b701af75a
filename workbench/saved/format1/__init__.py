"""Opening what Workbench 0.1 saved. Nothing here changes, except to follow today's estimators."""
