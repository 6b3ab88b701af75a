"""Four classic mistakes, each with a generated table, figures computed from it, and a script."""
