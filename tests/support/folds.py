"""A target with planted wrong folds, and where a target is wrong."""

import contextlib

from harness.culprits.attribution import attribute
from harness.culprits.probing import Prober
from harness.oracle.judge import Deadline, Judge
from harness.oracle.oracle import Oracle
from harness.reference.interpretation import interpret
from harness.reference.lawful import Spot
from harness.system.config import Tools, load_config
from harness.targets.registry import Targets
from tests.support.planted import planted_config


def folds_config(folder, *bugs):
    """Its target is named planted. `planted_folds.py` lists the bugs."""
    return planted_config(folder, *bugs, script="planted_folds.py")


@contextlib.contextmanager
def folding(folder, *bugs):
    with Targets(load_config(folds_config(folder, *bugs))) as targets:
        yield targets["planted"]


def prober_of(shader, target, seconds=60):
    return Prober(Judge(target, Tools(), shader, Oracle(), 60), Deadline(seconds), {})


def _compared(shader, target):
    found = prober_of(shader, target).judge.compare(shader, interpret(shader))
    buffers = {name: shader.buffers[name] for name in shader.results}
    spots = (Spot(name, b, n) for name, b in buffers.items() for n in range(len(b.data) // b.element.stride))
    return list(filter(found.is_wrong, spots)), found.actual


def wrong_spots_of(shader, target):
    return _compared(shader, target)[0]


def attribution_of(shader, target, prober=None):
    return attribute(prober or prober_of(shader, target), shader, *_compared(shader, target))
