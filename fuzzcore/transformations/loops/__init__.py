"""Loops in the shapes that loop optimisers make and look for."""
