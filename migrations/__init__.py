"""Alembic migrations. `shadefuzz migrate` and `shadefuzz up` run them."""
