"""Reads the files that users bring into `Shader`s."""
