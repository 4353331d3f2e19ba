"""Pointers, loads and stores."""
