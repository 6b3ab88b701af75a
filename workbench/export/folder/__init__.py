"""The fitted model as a folder that predicts without Workbench."""
