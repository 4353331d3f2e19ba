"""Pairs of planted bugs that look alike, and a compiler that has the bugs which a file lists.

A bug is set off by an opcode, perhaps only in some setting, and then either ends the compiler or swaps that
opcode for another. Each pair comes with a corpus that sets off both.
"""

import json
import signal
from typing import NamedTuple

from fuzzcore.analysis.flow import Flow
from fuzzcore.rng import Rng
from fuzzcore.spirv.binary import read_module, write_module
from fuzzcore.spirv.enums import Op
from harness.bundles.bundle import read_bundle
from tests.support import in_process
from tests.support.glsl import compute_script
from tests.support.in_process import CrashError, HangError, RefusalError
from tests.support.planted import write_files

#: The control multiplies, so no bug is set off by that.
OPERATORS = {"IAdd": "+", "ISub": "-", "BitwiseXor": "^", "BitwiseOr": "|", "BitwiseAnd": "&"}
_GIVEN = (29, 11, 3, 46)
_SETTINGS = {
    "anywhere": lambda flow, i: True,
    "on scalars": lambda flow, i: not flow.type_of(i.result).is_vector,
    "on vectors": lambda flow, i: flow.type_of(i.result).is_vector,
    "at 64 bits": lambda flow, i: flow.type_of(i.result).scalar.width == 64,
    "at 32 bits": lambda flow, i: flow.type_of(i.result).scalar.width == 32,
    "of a constant": lambda flow, i: _constants(flow, i)[0] is not None and _constants(flow, i)[1] is None,
    "by a constant": lambda flow, i: _constants(flow, i)[0] is None and _constants(flow, i)[1] is not None,
    "by 8": lambda flow, i: _constants(flow, i)[1] == 8,
    "by an odd constant": lambda flow, i: (_constants(flow, i)[1] or 0) % 2 == 1,
    "of a product": lambda flow, i: flow.places[i.operands[0]].opcode == Op.IMul,
    "in a loop": lambda flow, i: any(
        c.kind == "loop" for c in flow.constructs(i.block.function).around(i.block)
    ),
    "with weights": lambda flow, i: _has_weights(flow),
    "with weights and copies": lambda flow, i: _has_weights(flow) and bool(flow.instructions(Op.CopyMemory)),
}


def _constants(flow, instruction):
    places = (flow.places[id_] for id_ in instruction.operands)
    return [place.operands[0] if place.opcode == Op.Constant else None for place in places]


def _has_weights(flow):
    return any(len(branch.operands) == 5 for branch in flow.instructions(Op.BranchConditional))


def compiled(spirv, bugs_file):
    with open(bugs_file) as stream:  # noqa: PTH123
        bugs = json.load(stream)
    flow = Flow(read_module(spirv))
    struck = [
        (bug, instruction)
        for bug in bugs
        for instruction in flow.instructions(getattr(Op, bug["opcode"]))
        if _SETTINGS[bug.get("setting", "anywhere")](flow, instruction)
    ]
    for bug, instruction in struck:
        backtrace = "".join(f"#{n} {name} ()\n" for n, name in enumerate(bug.get("frames", ())))
        match bug.get("ends"):
            case "refusing":
                raise RefusalError(bug["prints"])
            case "hanging":
                raise HangError("", backtrace)
            case str(name):
                raise CrashError(bug.get("prints", ""), backtrace, getattr(signal, name))
        instruction.opcode = getattr(Op, bug["becomes"])
    return write_module(flow.module)


class Pair(NamedTuple):
    family: str
    first: dict
    second: dict
    #: The statements of each shader of the corpus, and the passes that rewrite them.
    bodies: tuple[str, ...]
    passes: tuple[str, ...] = ()

    def files(self):
        wide = "#extension GL_EXT_shader_explicit_arithmetic_types_int64 : enable"
        return {
            f"{n}.amber": compute_script(body, _GIVEN, wide).encode() for n, body in enumerate(self.bodies)
        }

    @property
    def trials(self):
        return 8 if self.passes else 2 * len(self.bodies)

    @property
    def fuzzer(self):
        return {"passes": list(self.passes), "max_transformations": 12 if self.passes else 0}


def _aborts(prints="", *frames):
    return {"ends": "SIGABRT", "prints": prints, "frames": ["raise", "abort", *frames]}


#: How the two bugs of a pair end the compiler.
_ENDINGS = {
    "assert(0) in two functions": [
        _aborts(f"cc: opt.c:9: {f}: Assertion `0' failed.") for f in ("fold", "cse")
    ],
    "assert(0) on two lines": [_aborts(f"cc: opt.c:{n}: fold: Assertion `0' failed.") for n in (9, 71)],
    "unwrap in two files": [
        _aborts(f"thread 'main' panicked at src/{name}.rs:4:5:\ncalled `Option::unwrap()` on a `None` value")
        for name in ("ra", "legalize")
    ],
    "two messages through die()": [_aborts(said, "die", "lower") for said in ("no register", "bad phi")],
    "one message through die()": [_aborts("cannot happen", "die", caller) for caller in ("lower", "emit")],
    "a stripped die()": [_aborts("", "cc+0x10", caller) for caller in ("cc+0x200", "cc+0x900")],
    "one exception from two places": [
        _aborts("terminate called after throwing\n  what():  map::at", name)
        for name in ("Cfg::find", "Ssa::find")
    ],
    "heap damage": [_aborts("free(): invalid pointer", "main")] * 2,
    "an accessor's two callers": [
        {"ends": "SIGSEGV", "frames": ["Inst::GetOperand", caller]} for caller in ("Peel::Run", "Dce::Run")
    ],
    "no backtrace": [{"ends": "SIGSEGV"}] * 2,
    "two hangs": [{"ends": "hanging", "frames": [name, "main"]} for name in ("walk_loops", "walk_exits")],
    "two refusals": [
        {"ends": "refusing", "prints": f"error: internal: {said}"} for said in ("no type", "no block")
    ],
    "two invalid outputs": [{"becomes": "FAdd"}, {"becomes": "LogicalAnd"}],
}
#: The settings of the two bugs of a pair that share an opcode, and an expression that sets each off.
_SHARED_OPCODE = {
    "scalar and vector": (
        ("on scalars", "a {} b"),
        ("on vectors", "(ivec3(a, b, c) {} ivec3(b, d, a)).x"),
    ),
    "the order of operands": (("by a constant", "a {} 7"), ("of a constant", "(-2147483647 - 1) {} b")),
    "two widths": (("at 32 bits", "a {} b"), ("at 64 bits", "int(int64_t(a) {} int64_t(b))")),
    "two kinds of constant": (("by an odd constant", "a {} 7"), ("by 8", "a {} 8")),
}
_LOOP = "int s = a; for (int n = 1; n < c * c; n *= 2) s = s {} d * n; made[0] = s;"
FAMILIES = (
    *_ENDINGS,
    *_SHARED_OPCODE,
    *(
        "related opcodes",
        "two uses of one value",
        "two bugs in loops",
        "a loop behind a culprit",
        "more steps",
    ),
)


def pair_of(family, seed):
    rng, names = Rng(seed), list(OPERATORS)
    one, other, third, fourth = (names.pop(rng.below(len(names))) for _ in range(4))

    def stored(expression, opcode):
        return f"made[0] = {expression.format(OPERATORS.get(opcode, '/'))};"

    def bugs(setting, becomes=(third, fourth)):
        return [
            {"opcode": o, "setting": setting, "becomes": b}
            for o, b in zip((one, other), becomes, strict=True)
        ]

    passes = ()
    if family in _ENDINGS:
        pair = [{"opcode": o} | how for o, how in zip((one, other), _ENDINGS[family], strict=True)]
        bodies = [stored("a {} b", one), stored("a {} b", other)]
    elif family in _SHARED_OPCODE:
        opcode = "SDiv" if family == "the order of operands" else one
        rows = list(zip(_SHARED_OPCODE[family], (third, "IMul"), strict=True))
        pair = [{"opcode": opcode, "setting": setting, "becomes": becomes} for (setting, _), becomes in rows]
        bodies = [stored(expression, opcode) for (_, expression), _ in rows]
    elif family == "related opcodes":
        pair, bodies = bugs("anywhere", ("IMul", "IMul")), [stored("a {} b", o) for o in (one, other)]
    elif family == "two uses of one value":
        pair, bodies = bugs("of a product"), [stored("(a * d) {} b", o) for o in (one, other)]
    elif family == "two bugs in loops":
        pair, bodies = bugs("in a loop"), [_LOOP.format(OPERATORS[o]) for o in (one, other)]
    elif family == "a loop behind a culprit":
        pair = [bugs("anywhere", ("IMul", "IMul"))[0], bugs("in a loop")[1]]
        bodies = [_LOOP.format(OPERATORS[other]).replace("= s;", f"= s * (a {OPERATORS[one]} b);")]
    else:
        pair = [bugs("with weights")[0], bugs("with weights and copies")[1]]
        bodies = [f"if (c > 0) {{ {stored('a {} b', one)} made[1] = a {OPERATORS[other]} d; }}"]
        passes = ("adjust_branch_weights", "add_copy_memories")
    declared = "int a = given[0], b = given[1], c = given[2], d = given[3]; "
    return Pair(family, *pair, tuple(declared + body for body in bodies), passes)


def install(folder, name, *bugs):
    """Gives the config file's table for a target of that name, which now has these bugs."""
    draft = write_files(folder, {f"{name}.new": json.dumps(bugs)})
    return in_process.target_config(name, compiled, draft.replace(folder / f"{name}.json"))


def is_test_of(bundle, bug, other, folder):
    """Whether the bundle's smallest module sets off that bug, and not the other."""

    def sets_off(planted):
        install(folder, "alone", planted)
        try:
            return compiled(smallest, folder / "alone.json") != smallest
        except in_process.ProgramError:
            return True

    smallest = read_bundle(bundle).smallest
    return sets_off(bug) and not sets_off(other)
