"""Small tables that ship with Workbench."""
