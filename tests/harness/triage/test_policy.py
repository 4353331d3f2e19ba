"""The filing policy, as a table."""

import dataclasses

import pytest

from fuzzcore import Settings, fuzz
from fuzzcore.reduction.shape import shape_of
from harness.model.signature import Signature
from harness.oracle.judge import Failure
from harness.oracle.oracle import Oracle
from harness.triage.case import Case, Judgement, Setup, Shrunk
from harness.triage.identity import identities_of, queue_key
from harness.triage.known import Action, Known, action_for, owner_of, rank
from tests.support.glsl import compute
from tests.support.modules import own_shader

PLACED, SILENT = Signature("SIGSEGV", function="fold"), Signature("SIGSEGV")


def case_of(signature=PLACED, steps=5, stage="attributed", build="one"):
    shader = own_shader("carpet.frag")
    log = fuzz(shader.code.spirv, 1, Settings(passes=("split_blocks",), max_transformations=9)).log
    log = log.with_steps(log.steps[:steps]).to_bytes()
    case = Case(
        "t", Setup("vulkan", "", build), "a", shader, Oracle(), 1, log, (), Failure("crash", signature)
    )
    shrunk = None if stage == "attributed" else Shrunk(1, is_minimal=True)
    judgement = None if stage in ("attributed", "shrunk") else Judgement(stage, "")
    return dataclasses.replace(case, is_attributed=True, shrunk=shrunk, judgement=judgement)


def finding(status, steps, hits, identities=None):
    identities = {"one": identities_of(case_of())} if identities is None else identities
    return Known(1, "t", "crash", hits, rank(status, status != "untriaged", steps), identities)


@pytest.mark.parametrize(
    ("owner", "stage", "action"),
    [
        (None, "attributed", Action.TRIAGE),
        (None, "flaky", Action.KEEP),
        (("untriaged", 9, 40), "attributed", Action.TRIAGE),
        (("untriaged", 1, 40), "flaky", Action.KEEP),
        (("confirmed", 2, 1), "attributed", Action.COUNT),
        (("confirmed", 9, 2), "attributed", Action.TRIAGE),
        (("confirmed", 9, 3), "attributed", Action.COUNT),
        (("confirmed", 9, 2), "shrunk", Action.TRIAGE),
        (("confirmed", 4, 2), "shrunk", Action.COUNT),
        (("confirmed", 9, 40), "confirmed", Action.KEEP),
        (("confirmed", 9, 1), "unconfirmed", Action.COUNT),
        (("flaky", 0, 2), "attributed", Action.TRIAGE),
        (("flaky", 0, 40), "confirmed", Action.KEEP),
    ],
)
def test_what_is_done_with_a_case_of_five_steps(owner, stage, action):
    assert action_for(case_of(stage=stage), owner and finding(*owner)) == action


@pytest.mark.parametrize(
    ("case", "is_owned"),
    [
        ({}, True),
        ({"build": "two"}, False),
        ({"signature": SILENT}, False),
        ({"signature": dataclasses.replace(PLACED, signal="SIGFPE")}, False),
        ({"signature": dataclasses.replace(PLACED, function="emit")}, False),
        ({"signature": dataclasses.replace(PLACED, frames=("fold", "another_caller"), stage="--ccp")}, True),
    ],
)
def test_a_finding_owns_only_what_has_its_identity_on_that_build(case, is_owned):
    assert bool(owner_of(case_of(**case), [finding("confirmed", 1, 9)])) == is_owned


def test_a_failure_with_no_identity_joins_only_one_that_was_not_triaged_either():
    case = case_of(SILENT)
    known = [finding(status, 1, 9, {"one": (queue_key(case),)}) for status in ("untriaged", "confirmed")]
    assert [bool(owner_of(case, [each])) for each in known] == [True, False]


def test_a_shape_leaves_out_ids_and_numbers_and_nothing_else(tmp_path):
    def shape(body, before=""):
        return shape_of(compute(tmp_path, body, before=before).code.spirv)

    plain = shape("made[2] = given[3] + 5;")
    assert shape("made[4] = given[6] + 9;", "const int unused = 1;") == plain
    assert plain not in (shape("made[2] = given[3] - 5;"), shape("made[2] = 5 + given[3];"))
