"""Rewrites SPIR-V in ways that cannot change its result. Standard library only: bytes in, bytes out.

The names here are the public interface. Everything in the modules below may change.
"""

from fuzzcore.errors import InputError
from fuzzcore.facts.uniforms import UniformFact
from fuzzcore.fuzzer import FuzzerFaultError, Variant, fuzz
from fuzzcore.log import Log
from fuzzcore.replayer import replay
from fuzzcore.settings import Settings
from fuzzcore.shrinker import shrink

__all__ = [
    "FuzzerFaultError",
    "InputError",
    "Log",
    "Settings",
    "UniformFact",
    "Variant",
    "fuzz",
    "replay",
    "shrink",
]
