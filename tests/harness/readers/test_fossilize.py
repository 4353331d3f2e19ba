import functools
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.model import limits
from harness.oracle.preparing import compile_only
from harness.readers import modules
from harness.readers.belonging import files_of
from harness.readers.corpus import Reading, read_corpus
from harness.readers.fossilize import enumerants
from harness.readers.fossilize.archive import Fossil
from harness.readers.fossilize.container import Container, Tag
from harness.runner.api import enum
from harness.system.config import Tools
from tests.support import fossils
from tests.support.fossils import COMPUTE, FRAGMENT, HEADER, VERTEX, hashed, record, stage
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


VERTEX_SOURCE = """#version 450
layout(location = 0) in vec4 at;
layout(location = 1) in vec4 tint;
layout(location = 0) out vec4 passed;
void main() { gl_Position = at; passed = tint; }
"""
FRAGMENT_SOURCE = """#version 450
layout(location = 0) in vec4 passed;
layout(location = 0) out vec4 first;
layout(location = 1) out vec4 second;
void main() { first = passed; second = passed.wzyx; }
"""
FORMAT = {name: number for number, name in enumerate(enumerants.FORMATS)}
VERTEX_INPUT = {
    "vertexInputState": {
        "attributes": [
            {"location": 0, "binding": 0, "offset": 0, "format": FORMAT["R16G16B16A16_SFLOAT"]},
            {"location": 1, "binding": 0, "offset": 8, "format": FORMAT["B8G8R8A8_UNORM"]},
        ],
        "bindings": [{"binding": 0, "stride": 12, "inputRate": 0}],
    },
    "inputAssemblyState": {"topology": 3},
}
BEFORE_RASTERISER = {
    "stages": [stage(VERTEX, 20)],
    "rasterizationState": {"cullMode": 2, "frontFace": 1, "lineWidth": 0},
    "dynamicState": {"dynamicState": [2]},
}
SHADING = {"stages": [stage(FRAGMENT, 21)], "depthStencilState": {"depthTestEnable": 1, "depthCompareOp": 3}}
BLENDS = [{"blendEnable": 1, "srcColorBlendFactor": 6, "colorWriteMask": 15}, {"colorWriteMask": 1}]
OUTPUT = {"colorBlendState": {"attachments": BLENDS}, "multisampleState": {"rasterizationSamples": 4}}
COLORS = [FORMAT["B8G8R8A8_SRGB"], FORMAT["R16G16_SFLOAT"]]


@functools.cache
def graphics_modules():
    return b"".join(
        fossils.module(number, modules.from_glsl(Tools(), text, suffix).spirv)
        for number, text, suffix in ((20, VERTEX_SOURCE, "vert"), (21, FRAGMENT_SOURCE, "frag"))
    )


def graphics():
    subpass = {
        "colorAttachments": [{"attachment": 1}, {"attachment": 2}],
        "depthStencilAttachment": {"attachment": 0},
    }
    formats = [{"format": number} for number in (FORMAT["D32_SFLOAT"], *COLORS)]
    whole = VERTEX_INPUT | BEFORE_RASTERISER | SHADING | OUTPUT
    whole |= {"stages": BEFORE_RASTERISER["stages"] + SHADING["stages"], "renderPass": hashed(22)}
    render_pass = record(Tag.RENDER_PASS, 22, {"attachments": formats, "subpasses": [subpass]})
    return graphics_modules() + render_pass + record(Tag.GRAPHICS, 30, whole)


def libraries():
    rendering = {"colorAttachmentFormats": COLORS, "depthAttachmentFormat": FORMAT["D32_SFLOAT"]}
    parts = (
        SHADING | {"dynamicState": {"dynamicState": [8]}},
        BEFORE_RASTERISER,
        VERTEX_INPUT,
        OUTPUT | {"pNext": [rendering]},
    )
    return graphics_modules() + b"".join(
        record(Tag.GRAPHICS, number, part | {"flags": 0x800})
        for number, part in zip((28, 31, 32, 33), parts, strict=True)
    )


def linking(*numbers):
    return record(Tag.GRAPHICS, 30, {"pNext": [{"libraries": list(map(hashed, numbers))}]})


def read(folder, data):
    return read_corpus(write_files(folder, {"game": data}), Reading(Tools()))


def test_each_pipeline_has_its_own_specialisation_and_its_layout(tmp_path, targets):
    entries = read(tmp_path, shared_parts() + pipeline(10, 7) + pipeline(11, 8))
    assert [entry.name for entry in entries] == [f"game/compute-{hashed(n)}" for n in (10, 11)]
    for entry, value in zip(entries, (7, 8), strict=True):
        assert entry.shader.runs[0].bindings[0].kind == "STORAGE_BUFFER_DYNAMIC"
        (made,) = targets["lavapipe"].run(entry.shader, 60).buffers.values()
        assert made[:4] == struct.pack("<I", value)


def test_a_pipeline_keeps_its_vertex_formats_and_is_also_compiled_with_its_render_state(tmp_path):
    compared, recorded = entries = read(tmp_path, HEADER + graphics())
    assert [entry.name for entry in entries] == [
        f"game/graphics-{hashed(30)}{end}" for end in ("", "-as-recorded")
    ]
    for entry in entries:
        assert [(a.format, a.offset, a.stride) for a in entry.shader.runs[0].draw.attributes[:2]] == [
            ("R16G16B16A16_SFLOAT", 0, 12),
            ("B8G8R8A8_UNORM", 8, 12),
        ]
    draw, buffers = recorded.shader.runs[0].draw, recorded.shader.buffers
    assert [buffers[name].format for name in (*draw.colors.values(), draw.depth_stencil)] == [
        "B8G8R8A8_SRGB",
        "R16G16_SFLOAT",
        "D32_SFLOAT",
    ]
    assert draw.state == {
        "cullMode": 2,
        "frontFace": "FRONT_FACE_CLOCKWISE",
        "rasterizationSamples": 4,
        "depthTestEnable": True,
        "depthCompareOp": "COMPARE_OP_LESS_OR_EQUAL",
        "0.blendEnable": True,
        "0.srcColorBlendFactor": "BLEND_FACTOR_SRC_ALPHA",
        "0.colorWriteMask": 15,
        "1.colorWriteMask": 1,
    }
    with stand_in("lavapipe", env=VALIDATION) as target:
        ran, compiled = target.run(compared.shader, 60), target.run(compile_only(recorded.shader), 60)
    assert (ran.passed > 0, ran.failed, ran.output) == (True, [], "")
    assert (recorded.shader.mode, compiled.status, compiled.output) == ("compile", "ok", "")


def test_a_pipeline_that_is_linked_from_libraries_is_read_as_the_whole_one(tmp_path):
    whole = read(tmp_path, HEADER + graphics())
    assert read(tmp_path, HEADER + libraries() + linking(28, 31, 32, 33)) == whole


def test_a_library_that_nothing_links_is_read_alone_if_it_has_a_shader(tmp_path):
    entries = read(tmp_path, HEADER + libraries())
    assert [entry.shader.subjects for entry in entries] == [["fragment"]] * 2 + [["vertex"]] * 2


def test_subgroup_settings_are_kept(tmp_path):
    own = stage(COMPUTE, 1) | {"flags": 2, "pNext": [{"sType": 1000225001, "requiredSubgroupSize": 32}]}
    (entry,) = read(tmp_path, shared_parts() + record(Tag.COMPUTE, 10, {"stage": own}))
    (found,) = entry.shader.runs[0].stages
    assert (found.subgroup_size, found.full_subgroups, found.varying_subgroups) == (32, True, False)


def test_what_an_archive_lacks_is_taken_from_another(tmp_path):
    files = {"game.foz": HEADER + pipeline(10), "common.foz": shared_parts(), "broken.foz": b"?"}
    game = write_files(tmp_path, files)
    found, broken, common = read_corpus(tmp_path, Reading(Tools()))
    assert found.shader.runs[0].bindings[0].kind == "STORAGE_BUFFER_DYNAMIC"
    assert (common.remark, bool(broken.refusal)) == (f"part of {found.name}", True)
    assert read_corpus(game, Reading(Tools())) == [found]
    assert list(files_of(game)) == ["game.foz", "common.foz"]


def test_the_names_of_numbers_are_vulkans():
    tables = [[f"FORMAT_{name or 'UNDEFINED'}" for name in enumerants.FORMATS], *enumerants.OF_FIELD.values()]
    for names in (*tables, [f"PRIMITIVE_TOPOLOGY_{name}" for name in enumerants.TOPOLOGIES]):
        assert list(map(enum, names)) == list(range(len(names)))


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
        (linking(30), "linked in a circle"),
        (linking(29), f"its graphics pipeline {hashed(29)} is not in the archive"),
        (b"?" * 99, "it is damaged at byte"),
        (fossils.entry(Tag.COMPUTE, hashed(11), bytes(limits.FILE_BYTES + 9)), "over the limit"),
    ],
    ids=["missing", "checksum", "field", "empty", "circle", "library", "garbage", "bomb"],
)
def test_a_bad_entry_is_named_and_the_others_are_kept(tmp_path, last, said):
    good, bad = read(tmp_path, shared_parts() + pipeline(10) + last)
    assert good.shader
    assert said in bad.refusal + bad.remark


def test_another_version_is_refused_by_its_number(tmp_path):
    (entry,) = read(tmp_path, HEADER[:-1] + b"\x09")
    assert "version 9" in entry.refusal


@pytest.fixture(scope="module")
def plain_archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    packed = write_files(folder, {"packed": shared_parts() + pipeline(10) + graphics()})
    return write_files(folder, {"plain": fossils.unpacked(packed)})


@given(st.lists(st.tuples(st.integers(0, 1 << 16), st.sampled_from(b'0-9"{[]\0\x80\xff')), max_size=4))
def test_a_garbled_archive_is_refused_or_read(plain_archive, changes):
    data = bytearray(plain_archive.read_bytes())
    for at, byte in changes:
        data[at % len(data)] = byte
    garbled = write_files(plain_archive.parent, {"garbled": bytes(data)})
    fossil = Fossil("game", Container(garbled), [])
    assert list(fossil.tasks(Tools(), makes_up_inputs=False)) or fossil.remarks[0].refusal


def test_public_archives_run_and_the_validation_layers_are_silent(public):
    with stand_in("lavapipe", env=VALIDATION) as target:
        for name in ("triangle", "deferredshadows", "subpasses", "specializationconstants"):
            for entry in read_corpus(next(public.glob(f"fossils/{name}.*")), Reading(Tools())):
                result = target.run(
                    entry.shader if entry.shader.mode == "run" else compile_only(entry.shader), 60
                )
                assert (result.status, result.failed, result.output) == ("ok", [], ""), entry.name
