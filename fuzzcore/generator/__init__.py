"""Makes well-defined programs from a seed, whose every result has a slot of its own."""
