"""What a reducer needs for modules: their order, and passes that propose cuts."""

import functools
from collections.abc import Callable, Sequence

from fuzzcore.analysis.objections import objections
from fuzzcore.errors import InputError
from fuzzcore.reduction.cuts import Cutter
from fuzzcore.reduction.reducer import Reducer
from fuzzcore.reduction.repair import Repair
from fuzzcore.spirv.binary import read_module, scan, write_module
from fuzzcore.spirv.enums import ExecutionMode, Op

#: Its definition, its type, and a call.
_FUNCTION_COST = 3


def instruction_count(spirv: bytes) -> int:
    return sum(1 for _ in read_module(spirv))


def size_of(spirv: bytes) -> tuple[int, int, int]:
    """What "smaller" means. A cut may trade an instruction for a constant, so code counts first."""
    code = sides = 0
    for _, opcode, words in scan(spirv):
        if opcode == Op.Function:
            code += _FUNCTION_COST
        elif code:
            code += 1
        elif opcode == Op.ExecutionMode and words[1] == ExecutionMode.LocalSize:
            sides += sum(words[2:])
    return code, len(spirv), sides


def without_new_objections(first: bytes, is_same_bug: Callable[[bytes], bool]) -> Callable[[bytes], bool]:
    """A reduced test must give its maintainer no reason to dismiss it that the first module did not."""
    allowed = objections(first)
    return lambda spirv: is_same_bug(spirv) and objections(spirv) <= allowed


def cutting(cutters: Sequence[Cutter], tidiers: Sequence[Cutter] = ()) -> Callable[[Reducer[bytes]], None]:
    """A pass that proposes each cutter's cuts. All the cuts of the `tidiers` go along with every other."""

    def count(cutter: Cutter, spirv: bytes) -> int:
        return len(cutter(Repair(read_module(spirv))))

    def with_cuts(cutter: Cutter, spirv: bytes, chosen: slice) -> bytes | None:
        repair = Repair(read_module(spirv))
        try:
            for cut in cutter(repair)[chosen]:
                cut()
            return tidied(repair, tidiers)
        except InputError:
            return None

    def propose(reducer: Reducer[bytes]) -> None:
        for cutter in cutters:
            reducer.drop_chunks(functools.partial(count, cutter), functools.partial(with_cuts, cutter))

    return propose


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
