"""Expressions that belong to no module: the generator, checked code and culprits all use these."""
