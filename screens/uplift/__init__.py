"""The views of the task `uplift`."""
