"""The pass that puts known synonyms to use."""

from itertools import islice

from fuzzcore.analysis.operands import takes_any_value
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.instruction import Instruction
from fuzzcore.transformations.composites.composite_extract import CompositeExtract
from fuzzcore.transformations.synonyms.replace_id_with_synonym import ReplaceIdWithSynonym

#: How many uses of an id are tried, and how many synonyms for each.
_TRIES = 4


@fuzzer_pass(chance=(40, 90), recommends=("make_vector_operations_dynamic",))
def apply_id_synonyms(run: PassRun) -> None:
    """Make uses of ids use their synonyms, or equal components that are extracted for the purpose."""
    ctx = run.ctx
    for id_ in run.sample(ctx.facts.synonyms.ids()):
        for user, slot in islice(run.rng.shuffled(ctx.uses(id_)), _TRIES):
            if takes_any_value(ctx, user, slot) and not (run.rng.coin() and _use_component(run, user, slot)):
                _use_whole(run, user, slot)


def _use_whole(run: PassRun, user: Instruction, slot: int) -> None:
    for synonym in islice(run.rng.shuffled(run.ctx.facts.synonyms.of(user.operands[slot])), _TRIES):
        if run.attempt(ReplaceIdWithSynonym(user.place, slot, synonym)):
            return


def _use_component(run: PassRun, user: Instruction, slot: int) -> bool:
    components = run.ctx.facts.synonyms.components_equal_to(user.operands[slot])
    before = run.ctx.point_of_use(user, slot).position
    for composite, path in islice(run.rng.shuffled(components), _TRIES):
        if synonym := run.make(CompositeExtract(composite, path, before)):
            return run.attempt(ReplaceIdWithSynonym(user.place, slot, synonym))
    return False
