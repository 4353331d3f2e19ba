"""Decides what a shader's result is worth on a target, and whether a variant's differs from it."""
