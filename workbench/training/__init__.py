"""The problem, the race, tuning and the blend."""
