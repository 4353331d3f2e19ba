"""Adding, merging and reshaping functions."""
