from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.instruction import Id
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.synonyms.replace_id_with_synonym import use_synonym


class ComputeDataSynonymFactClosure(Transformation, kind="compute_data_synonym_fact_closure"):
    """Derive the synonyms that known ones imply, such as composites whose components are all equal.

    The module stays as it is. The step does not apply if there is nothing to derive.
    """

    def applicable(self, ctx: Context) -> bool:
        return ctx.facts.synonyms.closure_would_add()

    def apply(self, ctx: Context) -> None:
        ctx.facts.synonyms.close()


def use_rebuilt(run: PassRun, value: Id, rebuilt: Id) -> None:
    """`use_synonym`, for a composite that is so far known to equal the value only component by component."""
    if rebuilt:
        run.attempt(ComputeDataSynonymFactClosure())
        use_synonym(run, value, rebuilt)


@fuzzer_pass(chance=(100, 100), recommends=("apply_id_synonyms", "add_opphi_synonyms"))
def compute_data_synonym_fact_closures(run: PassRun) -> None:
    """Derive the synonyms that known ones imply."""
    run.attempt(ComputeDataSynonymFactClosure())
