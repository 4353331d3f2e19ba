"""Atomics. They run in one lawful order, and whatever another order could change is in doubt."""

from fuzzcore.interpreter.lanes import Lane
from fuzzcore.interpreter.pointers import Address, Stray
from fuzzcore.interpreter.races import ATOMIC_READ, ATOMIC_WRITE
from fuzzcore.interpreter.site import EFFECTS, Meaning, Site, means, on_known
from fuzzcore.interpreter.values import Cause, Value, is_same, sealed, tainted
from fuzzcore.spirv.enums import Op

#: The family of each, and the new value from the sign bit, the old value and the operands.
_UPDATES: dict[int, tuple[str, Meaning]] = {
    Op.AtomicIIncrement: ("sum", lambda sign, old: old + 1),
    Op.AtomicIDecrement: ("sum", lambda sign, old: old - 1),
    Op.AtomicIAdd: ("sum", lambda sign, old, x: old + x),
    Op.AtomicISub: ("sum", lambda sign, old, x: old - x),
    Op.AtomicUMin: ("least", lambda sign, old, x: min(old, x)),
    Op.AtomicUMax: ("greatest", lambda sign, old, x: max(old, x)),
    Op.AtomicSMin: ("signed least", lambda sign, old, x: min(old ^ sign, x ^ sign) ^ sign),
    Op.AtomicSMax: ("signed greatest", lambda sign, old, x: max(old ^ sign, x ^ sign) ^ sign),
    Op.AtomicAnd: ("and", lambda sign, old, x: old & x),
    Op.AtomicOr: ("or", lambda sign, old, x: old | x),
    Op.AtomicXor: ("xor", lambda sign, old, x: old ^ x),
    Op.AtomicCompareExchange: (ATOMIC_WRITE, lambda sign, old, _, new, wanted: new if old == wanted else old),
}


@means(EFFECTS, *_UPDATES, Op.AtomicFAddEXT, Op.AtomicLoad, Op.AtomicStore, Op.AtomicExchange)
def atomic(site: Site) -> Meaning:
    sign = 1 << site.operand_type(0).pointee.width - 1
    way, update = _UPDATES.get(
        site.opcode, (ATOMIC_READ if site.opcode == Op.AtomicLoad else ATOMIC_WRITE, None)
    )
    combine = update and on_known(lambda *operands: update(sign, *operands) & 2 * sign - 1)
    if site.opcode == Op.AtomicFAddEXT:
        add = site.arithmetic().add
        combine = lambda old, x: sealed(add(sealed(old), sealed(x)))  # noqa: E731
    doubt = site.doubt(Cause.VARIES, "the order of atomics")

    def compute(lane: Lane, pointer: Value, scope: int, semantics: int, *operands: Value) -> Value:
        if pointer.__class__ is Stray:
            pointer.load(lane, site)
        if lane.group.watch is None or pointer.__class__ is not Address:
            site.refuse("an atomic outside a compute shader's buffers and shared memory")
        codec, storage = pointer.reach(site), pointer.region.storage
        if codec is None:
            site.misbehave("an atomic out of bounds")
        order_matters = lane.group.watch.note(lane, site, storage, pointer.offset, codec.size, way)
        old = storage.load(pointer.offset, codec)
        if way != ATOMIC_READ:
            new = combine(old, *operands) if combine else operands[0]
            is_repeat = not combine and is_same(old, new) and pointer.offset in storage.stores
            storage.store(
                pointer.offset, codec, tainted(new, doubt if order_matters and not is_repeat else None)
            )
        return tainted(old, doubt) if site.instruction in site.program.contended else old

    return compute
