"""The Models stage: the race, tuning and the blend."""
