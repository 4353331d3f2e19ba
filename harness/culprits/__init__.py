"""From a wrong result to what is wrong: its culprit, and a small test that proves it."""
