"""The search for a short equation."""
