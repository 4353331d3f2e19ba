"""Makes the built-in blocks of two stages match, where only one of them has `gl_CullDistance`.

glslang has left that member out of some stages' blocks, and the validation layers refuse such a pair.
"""

import dataclasses
from collections.abc import Mapping

from fuzzcore.analysis.index import Index
from fuzzcore.context import Context
from fuzzcore.spirv.binary import read_module, write_module
from fuzzcore.spirv.enums import BuiltIn, Decoration, Op
from fuzzcore.spirv.types import Type
from harness.readers.pipelines.parts import Part
from harness.readers.reflection import entry_named

_SHORT = ((BuiltIn.Position,), (BuiltIn.PointSize,), (BuiltIn.ClipDistance,))
_WHOLE = (*_SHORT, (BuiltIn.CullDistance,))


def with_matching_built_ins(named: Mapping[str, Part]) -> dict[str, Part]:
    if not any(_blocks(part.module.index, _WHOLE) for part in named.values()):
        return dict(named)
    return {
        name: _completed(part) if _blocks(part.module.index, _SHORT) else part for name, part in named.items()
    }


def _blocks(index: Index, members: tuple[tuple[int], ...]) -> list[Type]:
    return [
        type_
        for type_ in index.types.values()
        if tuple(index.decoration(type_.id, Decoration.BuiltIn, n) for n in range(len(type_.members)))
        == members
    ]


def _completed(part: Part) -> Part:
    ctx = Context(part.module.spirv)
    for block in _blocks(ctx, _SHORT):
        declaration = ctx.places[block.id]
        ctx.edit.rewrite(declaration, Op.TypeStruct, *declaration.operands, declaration.operands[-1])
        member = (block.id, len(_SHORT), Decoration.BuiltIn, BuiltIn.CullDistance)
        ctx.module.annotations.append(ctx.edit.new(Op.MemberDecorate, 0, *member))
    spirv = write_module(ctx.module)
    module = dataclasses.replace(part.module, spirv=spirv, index=Index(read_module(spirv)))
    return Part(module, entry_named(module.index, part.stage, part.entry.entry_name), part.settings)
