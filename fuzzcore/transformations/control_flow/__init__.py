"""Other shapes for the same paths."""
