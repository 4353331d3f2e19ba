"""The folder that a maintainer gets for a finding."""
