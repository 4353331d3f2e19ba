"""Runs things: file formats, targets, the oracle and the trial loop. No database and no queue."""
