"""Tests of transformations, written as one listing that shows the module before and after.

A line that starts with `-` is only in the module before, and one with `+` only in the module after.
New ids may have any name. Lines are sorted into their sections, and the declarations of `COMMON` are
always there. Code that is not inside an `OpFunction` is the body of `%main`, a fragment shader:
it gets `%entry = OpLabel` in front, and `OpReturn` behind if it does not end in a terminator.
"""

import difflib
import re

from fuzzcore.analysis.dominators import Dominators
from fuzzcore.context import Context
from fuzzcore.log import Log
from fuzzcore.passes import PassRun
from fuzzcore.rng import Rng
from fuzzcore.spirv.binary import write_module
from fuzzcore.spirv.grammar import FORMS
from fuzzcore.spirv.opcodes import TERMINATORS
from tests.support.tools import assemble, complaint, disassemble

COMMON = """
%void = OpTypeVoid
%action = OpTypeFunction %void
%bool = OpTypeBool
%int = OpTypeInt 32 1
%uint = OpTypeInt 32 0
%float = OpTypeFloat 32
%vec2 = OpTypeVector %float 2
%vec4 = OpTypeVector %float 4
%ivec2 = OpTypeVector %int 2
%local_int = OpTypePointer Function %int
%true = OpConstantTrue %bool
%false = OpConstantFalse %bool
%i0 = OpConstant %int 0
%i1 = OpConstant %int 1
%i2 = OpConstant %int 2
%u0 = OpConstant %uint 0
%u1 = OpConstant %uint 1
%f0 = OpConstant %float 0
%f1 = OpConstant %float 1
"""
_SECTIONS = [
    r"OpCapability",
    r"OpExtension",
    r"OpExtInstImport",
    r"OpMemoryModel",
    r"OpEntryPoint",
    r"OpExecutionMode",
    r"OpString|OpSource",
    r"Op(Member)?Name",
    r"Op(Group)?(Member)?Decorat",
    r"OpType|OpConstant|OpSpecConstant|OpUndef|OpVariable %\w+ (?!Function)",
]
_ENDS_BLOCK = {FORMS[opcode].name for opcode in TERMINATORS}
_NAME = re.compile(r"%(\w+)")


def _opcode(line):
    return line.partition("= ")[2] or line


def _module_lines(listing, leave_out, common):
    lines = [line.strip() for line in (common + listing).splitlines()]
    lines = [line.lstrip("+- ") for line in lines if line and not line.startswith((leave_out, ";"))]
    if not any(line.startswith("OpEntryPoint") for line in lines):
        lines = ['OpEntryPoint Fragment %main "main"', *lines]
    if any(line.startswith("OpEntryPoint Fragment %main ") for line in lines):
        lines = ["OpExecutionMode %main OriginUpperLeft", *lines]
    if not any(line.startswith("OpMemoryModel") for line in lines):
        lines = ["OpMemoryModel Logical GLSL450", *lines]
    sections = [["OpCapability Shader"], *([] for _ in _SECTIONS[1:])]
    main, functions, inside = [], [], False
    for line in lines:
        section = next((n for n, start in enumerate(_SECTIONS) if re.match(start, _opcode(line))), None)
        inside = inside or _opcode(line).startswith("OpFunction ")
        (sections[section] if section is not None else functions if inside else main).append(line)
        inside = inside and line != "OpFunctionEnd"
    if not any(line.startswith("%main = OpFunction") for line in functions):
        if not main or main[-1].split()[0] not in _ENDS_BLOCK:
            main.append("OpReturn")
        functions = [
            "%main = OpFunction %void None %action",
            "%entry = OpLabel",
            *main,
            "OpFunctionEnd",
            *functions,
        ]
    return [line for section in sections for line in section] + functions


class Listing:
    """`m["x"]` is the id of `%x`, and `m.ctx` the context of the module before."""

    def __init__(self, listing, environment="vulkan1.0", uniforms=(), common=COMMON):
        self._environment = environment
        self._lines = _module_lines(listing, "+", common)
        self._lines_after = _module_lines(listing, "-", common)
        self._ids = {}
        self.spirv = self._assemble(self._lines, self._ids)
        assert not (problem := complaint(self.spirv)), "the module before is invalid: " + problem
        self.ctx = Context(self.spirv, uniforms)
        self._instructions = list(self.ctx.module)

    def __getitem__(self, name):
        return self._ids[name]

    def instruction(self, start, nth=0):
        """The nth instruction of the module before whose line starts with this, such as "%x" or "OpStore"."""
        found = [n for n, line in enumerate(self._lines) if (line + " ").startswith(start + " ")]
        return self._instructions[found[nth]]

    def at(self, start, nth=0):
        return self.instruction(start, nth).place

    def before(self, start, nth=0):
        return (self.at(start, nth),)

    def block(self, name):
        return self.ctx.block_at(self[name])

    def function(self, name):
        return self.ctx.functions[self[name]]

    def dead(self, *names):
        for name in names:
            self.ctx.facts.mark_dead(self.block(name))
        return self

    def refuses(self, transformation):
        return not transformation.applicable(self.ctx)

    def check(self, *transformations):
        """Apply the steps, and hold the module to the listing. Afterwards `m["new"]` knows the new ids."""
        run = PassRun(self.ctx, Rng(0))
        for transformation in transformations:
            assert run.attempt(transformation), f"does not apply: {transformation}"
        actual = self._checked(run)
        ids = dict(self._ids)
        expected = self._assemble(self._lines_after, ids)
        names = {str(id_): name for name, id_ in ids.items()}
        wanted, got = disassemble(expected), disassemble(actual)
        pairs = zip(self._new_results(got), self._new_results(wanted), strict=False)
        new_names = {found: names[listed] for found, listed in pairs}
        old_names = {str(id_): name for name, id_ in self._ids.items()}
        wanted, got = _named(wanted, names), _named(got, old_names | new_names)
        assert wanted == got, "\n".join(
            difflib.unified_diff(wanted, got, "listing", "actual", lineterm="", n=4)
        )
        self._ids |= {name: int(id_) for id_, name in new_names.items()}
        return run.steps

    def run_pass(self, propose, seed=0, chance=100, donors=()):
        """Run a pass with no quota, check that the module is valid, and give the transformations."""
        run = PassRun(self.ctx, Rng(seed), donors)
        run.chance = chance
        propose(run)
        self._checked(run)
        return [step.transformation for step in run.steps]

    def _checked(self, run):
        spirv = write_module(self.ctx.module)
        assert not (problem := complaint(spirv)), problem + disassemble(spirv)
        log = Log(original_sha256="", uniforms_sha256="", steps=tuple(run.steps))
        assert Log.from_bytes(log.to_bytes()) == log
        assert_analyses_current(self.ctx)
        return spirv

    def _assemble(self, lines, ids):
        text = _NAME.sub(lambda found: f"%{ids.setdefault(found[1], len(ids) + 1)}", "\n".join(lines))
        return assemble(text, self._environment)

    def _new_results(self, text):
        return [id_ for id_ in re.findall(r"^%(\d+) =", text, re.M) if int(id_) > len(self._ids)]


def _named(text, names):
    return _NAME.sub(lambda found: "%" + names.get(found[1], "new" + found[1]), text).splitlines()


def assert_analyses_current(ctx):
    """What the editor kept up to date is what a fresh reading of the module gives."""
    anew = Context(write_module(ctx.module))
    assert _summary(ctx) == _summary(anew)
    for function, tree in ctx.known_dominators.items():
        rebuilt = Dominators(function.entry, ctx.successors)
        assert tree.parent == rebuilt.parent
        for block in function.blocks:
            above = {other for other in function.blocks if tree.dominates(other, block)}
            assert above == ({block, *rebuilt.above(block)} if rebuilt.reaches(block) else set())
    for block in ctx.blocks():
        orders = [instruction.order for instruction in block.instructions]
        assert orders == sorted(set(orders))
        assert all(i.block is block and ctx.definition(i.place) is i for i in block.instructions)


def _summary(ctx):
    ids = [place for place in ctx.places if isinstance(place, int)]
    return {
        "users": {id_: sorted(map(repr, ctx.users(id_))) for id_ in ids},
        "annotations": {id_: sorted(map(repr, ctx.annotations(id_))) for id_ in ids},
        "by type": {id_: sorted(value.result for value in ctx.values_of_type(id_)) for id_ in ctx.types},
        "by opcode": sorted(map(repr, ctx.instructions(*{i.opcode for i in ctx.module}))),
        "blocks": {block.id: (block.function.id, repr(block.merge)) for block in ctx.blocks()},
        "parameters": {
            p.result: ctx.parameter_of[p.result].id for f in ctx.functions.values() for p in f.parameters
        },
        "calls": {f.id: sorted(callee.id for callee in ctx.calls.callees(f)) for f in ctx.functions.values()},
        "constructs": {
            block.id: [(c.kind, c.header.id) for c in ctx.constructs(block.function).around(block)]
            for block in ctx.blocks()
        },
    }
