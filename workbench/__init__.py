"""The engine: everything Workbench does, with no terminal attached."""
