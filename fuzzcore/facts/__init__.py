"""What earlier steps made true, for later steps to build on."""
