"""Reads AmberScript and VkScript."""
