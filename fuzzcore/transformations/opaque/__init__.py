"""Values that we know and a compiler has to work out, or cannot."""
