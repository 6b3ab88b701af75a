"""The Evaluate stage: scores, errors and explanations."""
