import functools
import itertools
import operator
import random

import pytest

from fuzzcore.context import Context
from fuzzcore.spirv.enums import Op
from tests.support.listing import Listing

#: Names by type. The facts take a caller's word, so the values themselves do not matter.
NAMES = {
    "int": "a b c d e f g h",
    "uint": "u w",
    "float": "x y z",
    "bool": "p q",
    "bvec2": "flags",
    "ivec2": "v1 v2 v3",
    "box": "box1 box2",
    "lookalike": "other",
}


@functools.cache
def listing():
    types = """
        %bvec2 = OpTypeVector %bool 2
        %box = OpTypeStruct %ivec2
        %lookalike = OpTypeStruct %ivec2
    """
    nulls = "".join(f"%no_{type_} = OpConstantNull %{type_}\n" for type_ in NAMES)
    values = [f"%{n} = OpCopyObject %{t} %no_{t}" for t, names in NAMES.items() for n in names.split()]
    return Listing(types + nulls + "\n".join(values))


class Known:
    """Facts by name, where "v1.0" is a component."""

    def __init__(self):
        self.m = listing()
        self.ctx = Context(self.m.spirv)
        self.synonyms = self.ctx.facts.synonyms

    def _pair(self, *names):
        split = [name.split(".") for name in names]
        return [self.m[name] for name, *_ in split] + [tuple(map(int, path)) for _, *path in split]

    def equal(self, *pairs):
        for pair in pairs:
            self.synonyms.add(*self._pair(*pair.split()))
        return self

    def defined(self, names):
        for name in names.split():
            self.synonyms.mark_defined(self.m[name])
        return self

    def equations(self, *lines):
        for result, opcode, *operands in map(str.split, lines):
            self.synonyms.add_equation(self.m[result], getattr(Op, opcode), [self.m[n] for n in operands])
        return self

    def closed(self):
        self.synonyms.close()
        return self

    def hold(self, pair):
        return self.synonyms.hold(*self._pair(*pair.split()))


def test_is_an_equivalence():
    known = Known().equal("a b", "c b", "d e")
    assert [known.hold(pair) for pair in ("f f", "b a", "a c", "a d", "a f")] == [True] * 3 + [False] * 2
    assert sorted(map(sorted, known.synonyms.classes())) == [[known.m[n] for n in c] for c in ("abc", "de")]


def test_equal_composites_have_equal_components_at_once():
    known = Known().equal("box1.0.1 a", "box2.0 v1", "v1.1 b", "box1 box2")
    assert known.hold("a b")
    m = known.m
    assert set(known.synonyms.components_equal_to(m["a"])) == {
        (m["v1"], (1,)),
        (m["box1"], (0, 1)),
        (m["box2"], (0, 1)),
    }


def test_the_closure_works_outwards_and_keeps_lookalike_types_apart():
    known = Known().equal("box1.0 v1", "box2.0 v2", "other.0 v2", "v1.0 v2.0", "v1.1 v2.1", "v3.0 v1.0")
    assert known.synonyms.closure_would_add()
    assert not known.hold("v1 v2")
    assert known.closed().hold("box1 box2")
    assert not known.hold("box1 other")
    assert not known.hold("v1 v3")
    assert not known.synonyms.closure_would_add()


def test_components_in_another_order_are_not_equal():
    assert not Known().equal("v1.0 v2.1", "v1.1 v2.0").closed().hold("v1 v2")


def test_an_id_that_has_gone_still_links_others():
    known = Known().equal("a b", "b c", "v1.0 v2.0", "v1.1 v2.1", "v1.0 a")
    m = known.m
    for name in ("b", "v1"):
        known.ctx.edit.remove(known.ctx.places[m[name]])
    assert known.closed().synonyms.of(m["a"]) == [m["c"]]
    assert known.synonyms.components_equal_to(m["a"]) == [(m["v2"], (0,))]
    assert set(known.synonyms.ids()) == {m["a"], m["c"], m["v2"]}


@pytest.mark.parametrize(
    "equations",
    [
        ("c IAdd a b", "d ISub c b"),
        ("c IAdd b a", "d ISub c b"),
        ("c ISub a b", "d IAdd c b"),
        ("c ISub a b", "d IAdd b c"),
        ("c ISub b a", "d ISub b c"),
        ("c BitwiseXor b a", "d BitwiseXor c b"),
    ],
)
def test_an_operand_cancels_once_it_is_known_to_be_defined(equations):
    assert Known().defined("b").equations(*equations).hold("d a")
    known = Known().defined("a").equations(*equations).closed()
    assert not known.hold("d a")
    assert known.defined("e").equal("e b").closed().hold("d a")


@pytest.mark.parametrize(
    ("equations", "pair", "holds"),
    [
        (("b SNegate a", "c SNegate b"), "a c", True),
        (("b SNegate a", "c Not b"), "a c", False),
        (("u Bitcast a",), "u a", True),
        (("a Bitcast x", "y Bitcast a"), "x y", True),
        (("x Bitcast a", "b Bitcast x"), "a b", False),
        (("a Bitcast x", "b Bitcast x"), "a b", False),
        (("x ConvertSToF a", "y ConvertSToF a"), "x y", True),
        (("x ConvertSToF a", "y ConvertUToF a"), "x y", False),
        (("c IAdd a b", "u IAdd b a"), "c u", True),
        (("c ISub a b", "d ISub b a"), "c d", False),
    ],
)
def test_inverses_and_repeated_operations(equations, pair, holds):
    assert Known().equations(*equations).closed().hold(pair) == holds


def test_a_reduction_of_copies_is_the_copy():
    known = Known().equations("q Any flags").equal("flags.0 p").closed()
    assert not known.hold("p q")
    assert known.equal("flags.1 p").closed().hold("p q")


def test_the_closure_revisits_equations_after_a_merge():
    known = Known().defined("b").equations("c IAdd a b", "d ISub c e").closed().equal("b e")
    assert not known.hold("a d")
    assert known.closed().hold("a d")


def test_whatever_true_equations_imply_is_true():
    operations = {"IAdd": operator.add, "ISub": operator.sub, "BitwiseXor": operator.xor}
    operations |= {"SNegate": operator.neg, "Not": operator.invert}
    derived = 0
    for seed in range(400):
        rng, known = random.Random(seed), Known().defined("a b")
        values = {"a": rng.getrandbits(32), "b": rng.getrandbits(32)}
        for name in "cdefgh":
            opcode = rng.choice(list(operations))
            operands = rng.choices(list(values), k=1 if opcode in ("SNegate", "Not") else 2)
            values[name] = operations[opcode](*map(values.get, operands)) % 2**32
            known.equations(" ".join([name, opcode, *operands]))
        known.closed()
        for first, second in itertools.combinations(values, 2):
            if known.hold(f"{first} {second}"):
                derived += 1
                assert values[first] == values[second], seed
    assert derived > 100
