"""Makes cuts, many at a time and then fewer, for as long as the module stays interesting."""

import contextlib
import hashlib
from collections.abc import Callable, Sequence

from fuzzcore.analysis.images import has_stray_image
from fuzzcore.errors import InputError
from fuzzcore.reduction.cuts import ALL_CUTTERS, Cutter
from fuzzcore.reduction.repair import Repair
from fuzzcore.spirv.binary import read_module, write_module
from fuzzcore.spirv.enums import ExecutionMode, Op

#: Its definition, its end, its type, and a call.
_FUNCTION_COST = 4


def instruction_count(spirv: bytes) -> int:
    return sum(1 for _ in read_module(spirv))


def size_of(spirv: bytes) -> tuple[int, int, int]:
    """What "smaller" means. A cut may trade an instruction for a constant, so code counts first."""
    module = read_module(spirv)
    code = sum(_FUNCTION_COST + len(f.head) + len(f.body()) + len(f.blocks) for f in module.functions)
    modes = module.declared(Op.ExecutionMode)
    sides = sum(sum(mode.operands[2:]) for mode in modes if mode.operands[1] == ExecutionMode.LocalSize)
    return code, len(spirv), sides


def reduce_module(
    spirv: bytes,
    is_interesting: Callable[[bytes], bool],
    cutters: Sequence[Cutter] = ALL_CUTTERS,
    tidiers: Sequence[Cutter] = (),
) -> bytes:
    """`is_interesting` has to say no to an invalid module. Each module that it accepts is the best so far.

    All the cuts of the `tidiers` go along with every other cut.
    """
    seen: set[bytes] = set()
    while True:
        before = spirv
        for cutter in cutters:
            spirv = _exhaust(spirv, cutter, tidiers, is_interesting, seen)
        if spirv == before:
            return spirv


def _exhaust(
    spirv: bytes,
    cutter: Cutter,
    tidiers: Sequence[Cutter],
    is_interesting: Callable[[bytes], bool],
    seen: set[bytes],
) -> bytes:
    chunk = count = len(cutter(Repair(read_module(spirv))))
    size, may_stray = size_of(spirv), has_stray_image(spirv)
    while chunk:
        # From the end, where a cut does not move the cuts that are still to be tried.
        stop = count
        while stop > 0:
            start = max(0, stop - chunk)
            with contextlib.suppress(InputError):
                candidate = _with_cuts(spirv, cutter, slice(start, stop), tidiers)
                key = hashlib.sha256(candidate).digest()
                if key not in seen and size_of(candidate) < size:
                    seen.add(key)
                    if (may_stray or not has_stray_image(candidate)) and is_interesting(candidate):
                        spirv, size = candidate, size_of(candidate)
                        count = len(cutter(Repair(read_module(spirv))))
            stop = min(start, count)
        chunk = min(chunk // 2, count)
    return spirv


def _with_cuts(spirv: bytes, cutter: Cutter, chosen: slice, tidiers: Sequence[Cutter]) -> bytes:
    repair = Repair(read_module(spirv))
    for cut in cutter(repair)[chosen]:
        cut()
    return tidied(repair, tidiers)


def tidied(repair: Repair, tidiers: Sequence[Cutter]) -> bytes:
    """The module, mended after the cuts that have been made, and with all the cuts of the `tidiers`."""
    repair.finish()
    for tidier in tidiers:
        repair = Repair(repair.module)
        if cuts := tidier(repair):
            for cut in cuts:
                cut()
            repair.finish()
    return write_module(repair.module)
