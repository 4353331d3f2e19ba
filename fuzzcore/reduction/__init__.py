"""Cuts a whole module down. Unlike a transformation, a cut changes what the module does."""
