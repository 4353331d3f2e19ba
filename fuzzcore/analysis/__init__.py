"""Questions about a module, each answered once."""
