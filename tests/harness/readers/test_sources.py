"""GLSL and HLSL files: their headers, and HLSL's entry points."""

import struct

import pytest

from fuzzcore import InputError
from harness.readers import hlsl
from harness.readers.belonging import files_of
from harness.readers.inputs import read_shader
from harness.system.config import Tools
from harness.system.tools import disassemble
from tests.support.planted import write_files

MAIN = "layout(binding = 0) buffer Made { uint made; };\nvoid main() { made = seven(); }\n"
SEVEN = "uint seven() { return 7u; }\n"
ONCE, GUARDED = "#pragma once\n" + SEVEN, "#ifndef A_H\n#define A_H\n{}#endif\n"


def read(folder, head, headers, name="a.comp"):
    path = write_files(folder, {name: f"#version 450\n{head}\n{MAIN}"} | headers)
    return read_shader(path, Tools(), folder)


@pytest.mark.parametrize(
    ("head", "headers"),
    [
        ('#ifdef NO\n#include "b.h"\n#endif\n#include "a.h"', {"a.h": ONCE, "b.h": '#include "a.h"'}),
        (
            '#include "a.h"\n#include <./a.h>\n#include "sub\\b.h"',
            {"a.h": ONCE, "sub/b.h": '#include "../a.h"'},
        ),
        (
            '#include "a.h"\n' * 1200,
            {"a.h": GUARDED.format('#include "b.h"\n' + SEVEN), "b.h": '#include "a.h"'},
        ),
        ('#include "a.h"\n#define AGAIN\n#include "a.h"', {"a.h": f"#ifdef AGAIN\n{SEVEN}#endif"}),
        (
            '#if 0\n#include "none.h"\n#endif\n/*\n#include "none.h" */\n#include "a.h"',
            {"include/a.h": SEVEN},
        ),
        ('#include "a.h" // it\'s "here"', {"a.h": ONCE.replace("\n", "\r\n").encode("utf-16")}),
    ],
    ids=["once-unreached", "once-by-any-path", "guard", "twice", "missing-unreached", "utf-16"],
)
def test_headers_are_included_as_a_c_compiler_would(tmp_path, targets, head, headers):
    (made,) = targets["lavapipe"].run(read(tmp_path, head, headers), 60).buffers.values()
    assert made[:4] == struct.pack("<I", 7)


def test_a_header_may_have_the_version_and_old_names(tmp_path):
    files = {"a.frag": '#include "a.h"\nvoid main() { paint(); }'}
    files["a.h"] = "#version 100\nvoid paint() { gl_FragColor = vec4(1); }"
    assert read_shader(write_files(tmp_path, files), Tools()).runs[0].draw.colors


@pytest.mark.parametrize(
    ("headers", "message"),
    [
        ({"include/a.h": "\n\nuint x = y;"}, "in include/a.h, line 3: does not compile: 'y'"),
        ({"include/a.h": "\n\n\n"}, "a.comp: line 4: does not compile: 'seven'"),
        ({"include/a.h": '#include "a.h"'}, "in include/a.h, line 1: does not compile: .*nesting"),
        (
            {"include/a.h": '#include "0"'} | {f"{n}": f'#include "{n + 1}"\n' * 2 for n in range(20)},
            "the number of includes is 1,001",
        ),
    ],
    ids=["in-the-header", "after-it", "cycle", "bomb"],
)
def test_an_error_names_its_own_file_and_line(tmp_path, headers, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, '#include "include/a.h"', headers)


@pytest.mark.parametrize(
    "directive",
    [
        '#include "../a.h"',
        '#include "{}"',
        '#include "link.h"',
        '#/**/include/**/"{}"',
        '#inc\\\nlude "{}"',
        '#attribute\\\nclude "{}"',
    ],
)
def test_nothing_outside_the_corpus_is_included(tmp_path, directive):
    """The text is GLSL ES 1.00, in which "attribute" is rewritten to "in"."""
    secret = write_files(tmp_path, {"a.h": "#error the secret"})
    text = f"#version 100\n#extension GL_GOOGLE_include_directive : enable\n{directive.format(secret)}\n"
    path = write_files(tmp_path / "corpus", {"a.frag": text + "void main() {}"})
    path.with_name("link.h").symlink_to(secret)
    with pytest.raises(InputError, match=r"outside the corpus|invalid directive"):
        read_shader(path, Tools())


def test_a_shaders_files_are_found_with_no_compiler(tmp_path):
    files = {
        "a.amber": "SHADER compute s GLSL FILE sub/b.comp\nBUFFER b DATA_TYPE int8 FILE BINARY c.bin\n",
        "c.bin": b"\0",
        "include/d.h": '#include "../e.h"\n#include "../../outside.h"',
        "e.h": "",
        "sub/b.comp": '#include "d.h"\n// #include "unused.h"',
    }
    write_files(tmp_path, {"outside.h": "", "corpus/unused.h": ""})
    assert files_of(write_files(tmp_path / "corpus", files)).keys() == files.keys()


STRUCTS = "struct V { float4 p : SV_Position; };\nstruct F { float4 c : SV_Target0; };\n"
BOTH = STRUCTS + "V VSMain() { V v; return v; }\nF PSMain(V v) { F f; return f; }"


@pytest.mark.parametrize(
    ("text", "stage", "entry"),
    [
        (BOTH, "vert", "VSMain"),
        (BOTH, "frag", "PSMain"),
        (STRUCTS + "V VSMain() { } void PSMain(V v) { clip(v.p.x); }", "frag", "PSMain"),
        (STRUCTS + "F mainLight() { } F shade(V v) { return mainLight(); }", "frag", "shade"),
        ("float remainder(float x) { } [numthreads(1, 1, 1)] void Blur() { }", "comp", "Blur"),
        ("cbuffer Main : register(b0) { float x; }; float4 go() : SV_Target { }", "frag", "go"),
        ("float4 PSMain() : SV_Target { } float4 PSDebug() : SV_Target { }", "frag", "PSMain"),
        ('void HSConst() { } [domain("tri")] [patchconstantfunc("HSConst")] void Hull() { }', "tesc", "Hull"),
        ('[RootSignature("main() { }")] float4 go(float x[2]) : SV_Target { }', "frag", "go"),
    ],
)
def test_an_hlsl_entry_point_is_told_by_what_it_is(text, stage, entry):
    assert hlsl.entry_point(text, stage) == entry


def test_two_equally_likely_entry_points_are_named():
    with pytest.raises(InputError, match="it could be any of A, B"):
        hlsl.entry_point("[numthreads(1, 1, 1)] void A() { } [numthreads(1, 1, 1)] void B() { }", "comp")


def test_comments_and_skipped_code_say_nothing_of_an_hlsl_file(tmp_path):
    text = """// void main() has no [numthreads(1, 1, 1)].
#include "p.hlsli"
#include "p.hlsli"
#if 0
void main() { }
#endif
[domain("tri")]
P DSMain(float3 w : SV_DomainLocation, const OutputPatch<P, 3> v) { P o; o.p = v[0].p * w.x; return o; }
"""
    files = {"a.hlsl": text, "p.hlsli": "#pragma once\nstruct P { float4 p : SV_Position; };"}
    shader = read_shader(write_files(tmp_path, files), Tools())
    assert [s.stage for s in shader.runs[0].stages if s.code == "shader"] == ["TESSELLATION_EVALUATION"]
    assert "OpVectorTimesScalar" in disassemble(Tools(), shader.code.spirv)
