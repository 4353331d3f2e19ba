import contextlib
import functools
import io
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fuzzcore import InputError
from harness.model import limits
from harness.oracle.preparing import compile_only
from harness.readers import modules
from harness.readers.corpus import Reading, read_corpus
from harness.readers.fossilize import pipelines
from harness.readers.fossilize.container import Container, Tag
from harness.system.config import Tools
from tests.support import fossils
from tests.support.fossils import COMPUTE, HEADER, hashed, record, stage
from tests.support.hardware import VALIDATION, stand_in
from tests.support.planted import write_files

SOURCE = """#version 450
layout(constant_id = 0) const uint VALUE = 1;
layout(binding = 0) buffer Made { uint made; };
void main() { made = VALUE; }
"""


@functools.cache
def shared_parts():
    return (
        HEADER
        + fossils.module(1, modules.from_glsl(Tools(), SOURCE, "comp").spirv)
        + record(Tag.SET_LAYOUT, 2, {"bindings": [{"binding": 0, "descriptorType": 9, "descriptorCount": 1}]})
        + record(Tag.PIPELINE_LAYOUT, 3, {"setLayouts": [hashed(2)]})
    )


def pipeline(number, value=7, module=1):
    return record(Tag.COMPUTE, number, {"layout": hashed(3), "stage": stage(COMPUTE, module, value)})


def read(folder, data):
    return read_corpus(write_files(folder, {"game": data}), Reading(Tools()))


def test_each_pipeline_has_its_own_specialisation_and_its_layout(tmp_path, targets):
    entries = read(tmp_path, shared_parts() + pipeline(10, 7) + pipeline(11, 8))
    assert [entry.name for entry in entries] == [f"game/compute-{hashed(n)}" for n in (10, 11)]
    for entry, value in zip(entries, (7, 8), strict=True):
        assert entry.shader.runs[0].bindings[0].kind == "STORAGE_BUFFER_DYNAMIC"
        (made,) = targets["lavapipe"].run(entry.shader, 60).buffers.values()
        assert made[:4] == struct.pack("<I", value)


def test_a_cut_off_or_repeated_entry_is_normal(tmp_path):
    (entry,) = read(tmp_path, shared_parts() + pipeline(10) * 2 + pipeline(11)[:-5])
    assert entry.shader


def test_a_large_archive_is_sampled_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "PIPELINES", 2)
    *chosen, rest = read(tmp_path, shared_parts() + b"".join(map(pipeline, range(10, 15))))
    assert (len(chosen), rest.remark) == (2, "it is sampled: 2 of its 5 pipelines are read")


@pytest.mark.parametrize(
    ("last", "said"),
    [
        (pipeline(11, module=9), f"its module {hashed(9)} is not in the archive"),
        (pipeline(11)[:-1] + b"?", "is damaged"),
        (record(Tag.COMPUTE, 11, {"stage": {"stage": "all"}}), "stage.stage"),
        (record(Tag.GRAPHICS, 11, {}), "it has no shader"),
        (b"?" * 99, "it is damaged at byte"),
        (fossils.entry(Tag.COMPUTE, hashed(11), bytes(limits.FILE_BYTES + 9)), "over the limit"),
    ],
    ids=["missing", "checksum", "field", "library", "garbage", "bomb"],
)
def test_a_bad_entry_is_named_and_the_others_are_kept(tmp_path, last, said):
    good, bad = read(tmp_path, shared_parts() + pipeline(10) + last)
    assert good.shader
    assert said in bad.refusal + bad.remark


def test_another_version_is_refused_by_its_number(tmp_path):
    (entry,) = read(tmp_path, HEADER[:-1] + b"\x09")
    assert "version 9" in entry.refusal


@given(st.lists(st.tuples(st.integers(0, 1 << 16), st.sampled_from(b'0-9"{[]\0\x80\xff')), max_size=4))
def test_a_garbled_archive_is_refused_or_read(changes):
    data = bytearray(fossils.unpacked(shared_parts() + pipeline(10)))
    for at, byte in changes:
        data[at % len(data)] = byte
    with contextlib.suppress(InputError):
        assert pipelines.recorded(Container(io.BytesIO(data)), Tag.COMPUTE, hashed(10)).stages


def test_public_archives_run_and_the_validation_layers_are_silent(public):
    with stand_in("lavapipe", env=VALIDATION) as target:
        for name in ("triangle", "deferredshadows", "subpasses", "specializationconstants"):
            for entry in read_corpus(next(public.glob(f"fossils/{name}.*")), Reading(Tools())):
                result = target.run(
                    entry.shader if entry.shader.mode == "run" else compile_only(entry.shader), 60
                )
                assert (result.status, result.failed, result.output) == ("ok", [], ""), entry.name
