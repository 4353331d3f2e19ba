"""The binary format and the module model."""
