"""The checks in the app: a badge, a line under the view, and the list behind `!`."""
