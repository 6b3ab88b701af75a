"""Whatever looks at a table or a run."""
