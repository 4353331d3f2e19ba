"""Building composites and taking them apart."""
