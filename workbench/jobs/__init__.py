"""Long work, in a child interpreter, with progress and a cancel."""
