"""The kinds of step that a shrunk log needs, for telling bugs apart where nothing better can."""

from fuzzcore import catalogue
from fuzzcore.transformation import Step
from harness.triage.case import Case

#: These make room, record facts or hide constants for other steps. Few bugs are theirs.
PREPARING = frozenset(
    {
        *("split_block", "add_loop_preheader", "add_early_terminator_wrapper", "record_synonymous_constants"),
        *("compute_data_synonym_fact_closure", "replace_id_with_synonym", "replace_constant_with_uniform"),
        *(
            "replace_boolean_constant_with_constant_binary",
            "replace_boolean_constant_with_builtin_comparison",
        ),
    }
)
_MOST_EXAMINED = 40
#: Their kinds all hide a value from the compiler, so one can often stand in for another.
_DISGUISING_FAMILIES = ("opaque", "round_trips")


def telling_kinds(case: Case) -> tuple[str, ...]:
    """Without the steps that only declare or prepare, unless there are no others.

    A step prepares if another does not apply without it. There are many ways to make a dead block, say, and
    a bug in what is then put there is still one bug.
    """
    steps = case.log.steps
    working = [s for s in steps if catalogue.describe(type(s.transformation))["family"] != "declarations"]
    telling = [step for step in working if step.kind not in PREPARING] or working or steps
    numbers = {step.number for step in telling}

    def prepares(step: Step) -> bool:
        skipped = case.replay(case.log.with_steps(other for other in steps if other is not step)).skipped
        return any(other.number in numbers for other in skipped)

    return tuple(
        sorted({step.kind for step in telling if len(telling) > _MOST_EXAMINED or not prepares(step)})
    )


def are_one_bug(ours: set[str], theirs: set[str]) -> bool:
    """If one log uses all the kinds in another, it has most often reached that bug by a longer way."""
    return ours <= theirs or theirs <= ours or _differ_in_disguise(ours, theirs)


def _differ_in_disguise(ours: set[str], theirs: set[str]) -> bool:
    """Whether two sets share a kind, and otherwise only hide a value in different ways."""
    kinds = catalogue.transformations()
    return not ours.isdisjoint(theirs) and all(
        kind == "add_synonym"
        or (kind in kinds and catalogue.describe(kinds[kind])["family"] in _DISGUISING_FAMILIES)
        for kind in ours ^ theirs
    )
