"""Every kind of statement. Each file here adds to the registry, so take it from this module."""

from fuzzcore.generator.statements import branches, calls, loops, variables
from fuzzcore.generator.statements.registry import STATEMENTS

__all__ = ["STATEMENTS", "branches", "calls", "loops", "variables"]
