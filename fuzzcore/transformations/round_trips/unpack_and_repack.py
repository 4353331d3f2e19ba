from typing import Literal, NamedTuple, get_args

from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Glsl
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.types import Type
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.round_trips._builder import Builder, Number
from fuzzcore.transformations.round_trips._uses import Use, draw_uses

Format = Literal["unorm4x8", "unorm2x16", "snorm4x8", "snorm2x16", "half2x16"]


class _Packing(NamedTuple):
    unpack: int
    pack: int
    components: int
    #: The bits that have to be set, and clear, for the trip to be exact.
    ones: int = 0
    zeros: int = 0


#: The most negative snorm unpacks to the same -1 as its neighbour, and no odd number is the most negative.
#: A half whose exponent starts with 01 is a normal number.
_PACKINGS = {
    "unorm4x8": _Packing(Glsl.UnpackUnorm4x8, Glsl.PackUnorm4x8, 4),
    "unorm2x16": _Packing(Glsl.UnpackUnorm2x16, Glsl.PackUnorm2x16, 2),
    "snorm4x8": _Packing(Glsl.UnpackSnorm4x8, Glsl.PackSnorm4x8, 4, ones=0x01010101),
    "snorm2x16": _Packing(Glsl.UnpackSnorm2x16, Glsl.PackSnorm2x16, 2, ones=0x00010001),
    "half2x16": _Packing(Glsl.UnpackHalf2x16, Glsl.PackHalf2x16, 2, ones=0x20002000, zeros=0x40004000),
}


class UnpackAndRepack(Transformation, kind="unpack_and_repack"):
    """Unpack the 32 bits of an operand into a vector of floats, and pack those again.

    Unpacking a normalised integer may be off by a few units in the last place of a float. That is less
    than a tenth of the format's step, and packing rounds it away.
    """

    use: Use
    format: Format

    def applicable(self, ctx: Context) -> bool:
        type_ = self.use.type(ctx)
        return type_ is not None and _is_word(type_)

    def apply(self, ctx: Context) -> None:
        self.use.reroute(ctx, self._trip)

    def _trip(self, code: Builder, value: Id) -> Id:
        ctx, packing = code.ctx, _PACKINGS[self.format]

        def repack(bits: Id) -> Id:
            floats = code.glsl(packing.unpack, Number("float", 32).declare(ctx, packing.components), bits)
            return code.glsl(packing.pack, ctx.type_of(bits), floats)

        if not packing.ones:
            return code.on_bits(value, repack)
        return code.on_bits(
            value, lambda bits: code.with_bits_forced(bits, packing.ones, packing.zeros, repack)
        )


def _is_word(type_: Type) -> bool:
    return type_.width == 32


@fuzzer_pass(chance=(10, 40), recommends=("obfuscate_constants", "make_vector_operations_dynamic"))
def unpack_and_repack_operands(run: PassRun) -> None:
    """Send operands through the packed formats."""
    for use, _ in draw_uses(run, _is_word):
        run.attempt(UnpackAndRepack(use, run.rng.choice(get_args(Format))))
