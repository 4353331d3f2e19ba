"""Keeps findings, for `hunt` and for the service alike: what waits, how a failure is filed, and groups."""
