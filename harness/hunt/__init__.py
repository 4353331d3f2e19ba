"""A whole campaign on one machine, with no servers."""
