"""The race without a target."""
