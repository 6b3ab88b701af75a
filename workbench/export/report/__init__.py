"""The report: one HTML file for someone who will never open a terminal."""
