"""The steps that a line is made of. Each turns a module or a text into another."""
