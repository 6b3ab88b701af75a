"""The checks. A pitfall's file is named after its id, and ends in its `CHECK`."""
