"""Fossilize archives: the pipelines that a program made while it was recorded."""
