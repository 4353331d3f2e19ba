"""Every file of a corpus is accounted for."""

import json
import shutil

import pytest

from harness.readers import modules
from harness.system.config import Tools
from tests.support.planted import shadefuzz, write_files

PLAIN = "#version 450\nlayout(location = 0) out vec4 color;\nvoid main() { color = vec4(0.5); }\n"
INCLUDING = PLAIN.replace("layout", '#include "half.h"\nlayout').replace("0.5", "HALF")
STATUSES = {
    "a.frag.glsl": "results",
    "b.hlsl": "results",
    "c.hlsl": "refused",
    "d.dxil": "ignored",
    "dump": "results",
    "e.tar.bz2/e.frag": "results",
    "e.tar.xz/e.frag": "results",
    "f.bin": "results",
    "include/half.h": "ignored",
    "linked/e.frag": "results",
    "passes/g.frag": "results",
    "passes/h.frag": "refused",
}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    outside = tmp_path_factory.mktemp("inspect")
    folder, spirv = outside / "corpus", modules.from_glsl(Tools(), PLAIN, "frag").spirv
    write_files(outside, {"more/e.frag": PLAIN, "secret.h": "#define HALF 0.5"})
    files = {
        "a.frag.glsl": PLAIN,
        "b.hlsl": "float4 PSMain() : SV_Target { return 0.5; }",
        "c.hlsl": "float half_of(float x) { return x / 2; }",
        "d.dxil": b"DXBC",
        "dump": spirv,
        "f.bin": spirv,
        "include/half.h": "#define HALF 0.5",
        "passes/g.frag": INCLUDING,
        "passes/h.frag": INCLUDING.replace("half.h", "../../secret.h"),
    }
    write_files(folder, files)
    (folder / "linked").symlink_to(outside / "more")
    for kind in ("xztar", "bztar"):
        shutil.make_archive(folder / "e", kind, outside / "more")
    return folder


def test_inspect_says_what_each_file_is_good_for_and_why(corpus):
    rows = json.loads(shadefuzz("inspect", corpus, "--target", "swiftshader", "--json").stdout)
    assert {row["name"]: row["status"] for row in rows} == STATUSES
    reasons = {row["name"]: row["reason"] for row in rows}
    assert "put that in its name, as in c.frag.hlsl" in reasons["c.hlsl"]
    assert "compile it to SPIR-V first" in reasons["d.dxil"]
    assert reasons["include/half.h"] == "part of passes/g.frag"
    assert "secret.h' lies outside the corpus" in reasons["passes/h.frag"]


def test_a_hunt_names_what_it_does_not_use(corpus, tmp_path):
    done = shadefuzz("hunt", corpus, "--target", "swiftshader", "--trials", 1, "-o", tmp_path)
    assert all(name in done.stderr for name in ("c.hlsl", "d.dxil", "passes/h.frag"))
    files = json.loads((tmp_path / "report.json").read_text())["files"]
    assert {row["name"]: row["status"] for row in files} == STATUSES
