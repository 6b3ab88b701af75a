"""A model that leaves the workbench: predict, export, serve, drift."""
