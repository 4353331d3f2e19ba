"""The most perverse lawful compiler: SPIR-V to SPIR-V, using every freedom that Vulkan gives.

Whatever shadefuzz confirms against it is a false alarm. It follows the specifications (Vulkan's "Precision
and Operation of SPIR-V Instructions", SPIR-V and GLSL.std.450), and must share no rule with the interpreter.
Its output is lawful on a driver that rounds to nearest and honours `NoContraction`, as the software ones do.
"""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from fuzzcore.spirv.binary import write_module
from tests.support.lawful import algebra, errors, formulas, interface, relaxed, rounding, specials, undefined
from tests.support.lawful.compilation import Compilation, Freedom

#: These replace an instruction with others, which the later freedoms treat as the module's own.
_REPLACING: tuple[Freedom, ...] = (
    formulas.expand_formula,
    algebra.factor,
    algebra.distribute,
    algebra.contract,
    algebra.regroup_sum,
    algebra.regroup_product,
    algebra.use_reciprocal,
)
#: These put code around an instruction. A later one is nearer to it, so the last sees its true operands
#: and its raw result.
_WRAPPING: tuple[Freedom, ...] = (
    specials.flip_computed_zero,
    specials.flip_moved_zero,
    specials.assume_finite,
    relaxed.relax_float,
    relaxed.relax_integer,
    specials.flush_denormals,
    undefined.junk_outside_domain,
    undefined.junk_in_shuffle,
    errors.approximate,
    rounding.round_tie,
    rounding.round_packed,
    rounding.round_other_way,
)
#: These are offered each declaration.
_DECLARING: tuple[Freedom, ...] = (
    undefined.junk_for_undef,
    undefined.junk_in_variable,
    interface.rename_entry_point,
    interface.drop_unused_binding,
)
FREEDOMS = tuple(freedom.__name__ for freedom in (*_REPLACING, *_WRAPPING, *_DECLARING))
#: How many instructions of a module one freedom changes at most. Wrapping costs up to 30 instructions each.
_MOST_REPLACED, _MOST_WRAPPED, _MOST_DECLARED = 24, 12, 64


def rewrite(spirv: bytes, seed: int, freedoms: Collection[str] = FREEDOMS) -> tuple[bytes, Counter[str]]:
    """The new module, and how often each freedom was used. Any change of the input changes every choice."""
    digest = hashlib.sha256(f"{seed} ".encode() + spirv).digest()
    run = Compilation(spirv, int.from_bytes(digest[:8], "little"), freedoms)
    for freedom in _REPLACING:
        run.offer(freedom, run.values(), _MOST_REPLACED)
    values = run.values()
    for freedom in _WRAPPING:
        run.offer(freedom, values, _MOST_WRAPPED)
    for freedom in _DECLARING:
        run.offer(freedom, run.declarations(), _MOST_DECLARED)
    return write_module(run.ctx.module), run.used


def compile_module(spirv: bytes, seed: str, tally_folder: str = "", *freedoms: str) -> bytes:
    """For `in_process.target_config`. Each run adds a line of JSON to a file in `tally_folder`."""
    made, used = rewrite(spirv, int(seed), freedoms or FREEDOMS)
    if tally_folder:
        with (Path(tally_folder) / str(os.getpid())).open("a") as tally:
            print(json.dumps(used), file=tally)
    return made
