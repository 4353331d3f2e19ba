"""A target with planted wrong folds, and where a target is wrong."""

import contextlib

from harness.culprits.examiner import Examiner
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


def wrong_spots_of(shader, target):
    examiner = Examiner(target, (), Tools(), 60)
    outcome = examiner.examine(shader, examiner.interpret(shader))
    buffers = {name: shader.buffers[name] for name in shader.results}
    spots = (Spot(name, b, n) for name, b in buffers.items() for n in range(len(b.data) // b.element.stride))
    return list(outcome.wrong(spots))
