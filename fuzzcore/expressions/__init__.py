"""Expressions with known values that belong to no module, and so can be put into any."""
