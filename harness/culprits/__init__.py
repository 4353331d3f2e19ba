"""From a wrong result to what is wrong: its culprit, and a small test that proves it."""

from harness.culprits.attribution import find_culprits
from harness.culprits.blaming import guilty_pass
from harness.culprits.culprit import Culprit, Proof
from harness.culprits.proving import prove

__all__ = ["Culprit", "Proof", "find_culprits", "guilty_pass", "prove"]
