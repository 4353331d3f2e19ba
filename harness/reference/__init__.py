"""Gives shaders to the core's interpreter, and judges results by what it says."""
