"""A recipe applied to its table: its roles, its splits, and the context of an analysis."""
