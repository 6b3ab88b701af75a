"""A whole audit of predictions made elsewhere, and its report."""
