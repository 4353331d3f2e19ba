"""Where originals come from, the loop that tries their variants, and feedback."""
