"""From a wrong result to what is wrong: its culprit, and a small test that proves it."""

from harness.culprits.attribution import find_culprits
from harness.culprits.culprit import Culprit, Proof
from harness.culprits.proving import prove
from harness.culprits.surroundings import may_explain

__all__ = ["Culprit", "Proof", "find_culprits", "may_explain", "prove"]
