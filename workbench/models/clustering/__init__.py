"""Sorting rows into segments: the methods, the sweep over k, and what the segments are like."""
