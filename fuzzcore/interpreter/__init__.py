"""Runs a module as a typical driver would, and tracks what else a correct driver could give."""
