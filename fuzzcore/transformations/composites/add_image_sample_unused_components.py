from fuzzcore.analysis.operands import COORDINATE_SLOT
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.synonyms.recording import keep_non_uniform

#: Only for these does the specification say that a coordinate may be longer than needed.
_SAMPLES = frozenset(
    {Op.ImageSampleImplicitLod, Op.ImageSampleExplicitLod}
    | {Op.ImageSampleDrefImplicitLod, Op.ImageSampleDrefExplicitLod}
    | {Op.ImageSampleProjImplicitLod, Op.ImageSampleProjExplicitLod}
    | {Op.ImageSampleProjDrefImplicitLod, Op.ImageSampleProjDrefExplicitLod}
    | {Op.ImageSparseSampleImplicitLod, Op.ImageSparseSampleExplicitLod}
    | {Op.ImageSparseSampleDrefImplicitLod, Op.ImageSparseSampleDrefExplicitLod}
)
_LONGEST = 4


class AddImageSampleUnusedComponents(Transformation, kind="add_image_sample_unused_components"):
    """Lengthen the coordinate of an image sample with irrelevant components that the image does not read."""

    sample: Id
    #: How many components to add.
    extra: int

    def applicable(self, ctx: Context) -> bool:
        sample = ctx.in_body(self.sample)
        if sample is None or sample.opcode not in _SAMPLES or not ctx.can_insert_before(sample):
            return False
        type_ = ctx.type_of(sample.operands[COORDINATE_SLOT])
        return type_.is_plain and 0 < self.extra <= _LONGEST - type_.size

    def apply(self, ctx: Context) -> None:
        sample = ctx.places[self.sample]
        coordinate = sample.operands[COORDINATE_SLOT]
        type_ = ctx.type_of(coordinate)
        longer = ctx.declare.vector_type(type_.scalar, type_.size + self.extra)
        unused = [ctx.declare.zero(type_.scalar, irrelevant=True)] * self.extra
        result = ctx.edit.emit(sample, Op.CompositeConstruct, longer.id, coordinate, *unused)
        keep_non_uniform(ctx, result, [coordinate])
        ctx.edit.set_operand(sample, COORDINATE_SLOT, result)


@fuzzer_pass(chance=(20, 90), recommends=("replace_irrelevant_ids",))
def add_image_sample_unused_components(run: PassRun) -> None:
    """Lengthen the coordinates of image samples."""
    for sample in run.sample(run.ctx.instructions(*_SAMPLES)):
        room = _LONGEST - run.ctx.type_of(sample.operands[COORDINATE_SLOT]).size
        run.attempt(AddImageSampleUnusedComponents(sample.result, run.rng.between(1, max(room, 1))))
