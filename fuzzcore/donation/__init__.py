"""Carries functions from one module into another.

A donor's function becomes `code`: lines of text that need nothing else, and that a log can hold
(`extraction`). A step reads them, makes the function livesafe if it is to run (`preparation`), and copies
it into the module (`grafting`).
"""
