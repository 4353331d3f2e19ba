"""Hints that a compiler may follow or ignore."""
