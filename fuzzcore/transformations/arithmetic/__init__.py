"""Other spellings of the same arithmetic."""
