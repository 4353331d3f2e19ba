"""The database's tables and every operation on them. The caller owns the transaction."""
