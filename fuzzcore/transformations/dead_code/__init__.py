"""Code that never runs, and values that never matter."""
