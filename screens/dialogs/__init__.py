"""Questions and messages that float over the screen and take every key."""
