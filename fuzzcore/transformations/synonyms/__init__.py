"""Other ways to compute a value, and using them."""
