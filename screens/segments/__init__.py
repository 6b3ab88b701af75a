"""The views of a clustering: how many segments, what they are like, and who is in which."""
