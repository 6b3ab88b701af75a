"""The guards: a file for each pitfall."""
