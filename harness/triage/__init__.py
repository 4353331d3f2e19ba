"""Turns failures into a few small, distinct bug reports, for `hunt` and for the workers alike."""
