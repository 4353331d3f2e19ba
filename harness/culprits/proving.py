"""Reduces a wrong result to a small test that checks itself."""

import contextlib
from collections.abc import Iterator

from fuzzcore.analysis.flow import Flow
from fuzzcore.spirv.binary import read_module
from fuzzcore.spirv.instruction import Instruction
from harness.culprits import naming, surroundings
from harness.culprits.attribution import attribute, culprit_of
from harness.culprits.culprit import Culprit, Proof
from harness.culprits.cutting import Cutting, Witness, witness
from harness.culprits.examiner import Examiner, TimeSpentError
from harness.culprits.isolation import isolate
from harness.culprits.probing import plainest
from harness.culprits.scenes import scenes, without_expectations
from harness.model.shader import Shader
from harness.reference.lawful import Spot
from harness.system.config import Tools
from harness.targets.base import Options, Target

#: For naming the reduced test, when cutting has used up the time.
_NAMING_SECONDS = 5


def prove(
    shader: Shader,
    buffer: str,
    element: int,
    target: Target,
    options: Options,
    tools: Tools,
    seconds: float,
    culprit: Culprit | None = None,
) -> Proof | None:
    """None if no well-defined test shows the fault. When the seconds run out, it gives the best so far.

    The proof's culprit names a place in its test. Given a `culprit`, the reduction keeps to that bug.
    """
    examiner = Examiner(target, options, tools, seconds)
    shader, spot = without_expectations(shader), Spot(buffer, shader.buffers[buffer], element)
    if proof := _alone(examiner, shader, spot, culprit):
        return proof
    for scene, spots in scenes(shader, spot):
        if first := witness(examiner, scene, spots if spot.pixel else [spot]):
            may_slip = culprit is None or culprit.stands_alone
            reduced = Cutting(examiner, first, spots, may_slip).run()
            examiner = Examiner(target, options, tools, _NAMING_SECONDS)
            proof = _alone(examiner, reduced.shader, reduced.spot, culprit)
            return proof or Proof(reduced.test, _culprit_within(reduced))
    return None


def _alone(examiner: Examiner, shader: Shader, spot: Spot, wanted: Culprit | None) -> Proof | None:
    """The test is built afresh, from an expression that led to the spot."""
    faults = [fault for each in attribute(shader, [spot], examiner) for fault in each.faults]
    faults.sort(key=lambda fault: wanted is not None and naming.key_of(fault.expression) != wanted.key)
    for fault in faults:
        with contextlib.suppress(TimeSpentError):
            fault = plainest(examiner, fault)
        isolated = isolate([fault.expression])
        if found := witness(examiner, isolated.shader, isolated.spots[0]):
            return Proof(found.test, culprit_of(fault, found.spot))
    return None


def _instructions(shader: Shader) -> Iterator[tuple[Flow, Instruction]]:
    for name in shader.subjects:
        flow = Flow(read_module(shader.codes[name].spirv))
        yield from ((flow, instruction) for instruction in (*flow.module.globals, *flow.instructions()))


def _culprit_within(reduced: Witness) -> Culprit:
    constructs = surroundings.constructs_of(_instructions(reduced.shader))
    right, wrong = (value if "," in value else value.strip("[]") for value in reduced.values)
    title = surroundings.title_within(constructs, f"gives {wrong} instead of {right}")
    return Culprit(surroundings.key_within(constructs), title, False, reduced.spot.name, reduced.spot.number)
