"""The checks on predictions made elsewhere. A pitfall that a race can have keeps its id."""
