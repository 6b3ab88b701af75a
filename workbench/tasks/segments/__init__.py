"""Clustering: finding, describing and naming segments."""
