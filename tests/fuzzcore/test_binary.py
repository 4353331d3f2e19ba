import contextlib
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fuzzcore import InputError
from fuzzcore.spirv.binary import read_module, write_module
from tests.support.modules import own_shader, own_shaders


def test_writes_back_what_it_read_in_either_byte_order():
    for shader in own_shaders().values():
        little = shader.code.spirv
        big = struct.pack(f">{len(little) // 4}I", *struct.unpack(f"<{len(little) // 4}I", little))
        assert [write_module(read_module(data)) for data in (little, big)] == [little, big]


def test_writes_back_every_public_module(public):
    modules = [path.read_bytes() for path in (public / "app-spirv").rglob("*.spv")]
    assert len(modules) > 700
    assert all(write_module(read_module(data)) == data for data in modules)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "it is empty"),
        (lambda data: b"text" + data, "byte 0: .*magic number"),
        (lambda data: data[:-4], "truncated"),
        (lambda data: data[:101], "truncated"),
        (lambda data: data[:12] + b"\xff\xff\xff\x7f" + data[16:], "id bound .* over the limit"),
        (lambda data: data[:20] + struct.pack("<HH", 65000, 1) + data[20:], "byte 20: opcode 65000"),
    ],
)
def test_names_the_place_and_the_cause(damage, cause):
    with pytest.raises(InputError, match=cause):
        read_module(damage(own_shader("carpet.frag").code.spirv))


@given(st.lists(st.tuples(st.integers(0, 1500), st.integers(0, 255)), max_size=4))
def test_a_damaged_module_is_refused_or_written_back(changes):
    data = bytearray(own_shader("carpet.frag").code.spirv)
    for at, byte in changes:
        data[at] = byte
    with contextlib.suppress(InputError):
        assert write_module(read_module(bytes(data))) == data
