"""What can be asked of a table, with a package for each task."""
