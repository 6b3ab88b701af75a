"""What the segments of a clustering are like."""
