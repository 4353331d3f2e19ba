"""A pipeline and inputs for modules that come with no script."""
