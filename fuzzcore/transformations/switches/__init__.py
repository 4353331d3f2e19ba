"""Making switches, and giving them dead cases and fall-through."""
