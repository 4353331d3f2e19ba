"""Fuzzes our own readers: `python -m bench.readers READER [flags for libFuzzer]`.

The readers are spirv, amber, vkscript, vkrunner, fossilize, includes, job and log.
Anything but an `InputError` is a bug. It needs `pip install atheris`.
"""

import contextlib
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["fuzzcore", "harness"]):
    from fuzzcore import InputError, Log, Settings, fuzz, replay
    from fuzzcore.spirv.binary import read_module, write_module
    from harness.readers import given, hlsl, kinds, modules
    from harness.readers.amber.amberscript import read_amberscript
    from harness.readers.amber.sources import Sources
    from harness.readers.amber.vkrunner import read_vkrunner
    from harness.readers.amber.vkscript import read_vkscript
    from harness.readers.fossilize.archive import Fossil
    from harness.readers.fossilize.container import Container
    from harness.readers.includes import with_headers
    from harness.readers.pipelines.building import build_shader
    from harness.readers.pipelines.parts import Part, Parts
    from harness.readers.surroundings import Surroundings
    from harness.system.config import Tools
    from harness.system.files import decode_text
    from harness.system.tools import scratch_folder
    from tests.support.corpora import CHECKOUT, PUBLIC
    from tests.support.fossils import unpacked

_SOURCE = "#version 450\nlayout(location = 0) out vec4 color;\nvoid main() { color = vec4(1); }\n"
_INCLUDING = b'#pragma once\n#include "a.h" // a\n/* b */ #include <../b.h>\nfloat4 main() : SV_Target\n'
_STAGES = {"FRAGMENT": modules.from_glsl(Tools(), _SOURCE, "frag")}
_STAGES |= {
    stage: modules.from_glsl(Tools(), "#version 450\nvoid main() {}", stage[:4].lower())
    for stage in ("VERTEX", "COMPUTE")
}
_RECORDS = modules.from_glsl(Tools(), (CHECKOUT / "corpus" / "records.comp").read_text(), "comp")


class _Precompiled(Sources):
    """The compilers are not ours, and would take all the time."""

    def compile(
        self, text: str, language: str, stage: str, version: int | None, first_line: int
    ) -> modules.Checked:
        return _STAGES.get(stage, _STAGES["COMPUTE"])

    def linked(
        self, texts: Mapping[int, str], language: str, stage: str, version: int | None
    ) -> modules.Checked:
        return self.compile("", language, stage, version, 1)


def _spirv(data: bytes) -> None:
    assert write_module(read_module(data)) == data


def _job(data: bytes) -> None:
    with contextlib.suppress(InputError):
        given.read_facts(data)
    build_shader(Parts(Tools(), {"shader": Part.of(_RECORDS)}, "shader", given.read_job(data, "job")))


def _fossilize(data: bytes, folder: Path) -> None:
    (folder / "a.foz").write_bytes(data)
    list(Fossil("a.foz", Container(folder / "a.foz"), []).tasks(Tools(), makes_up_inputs=False))


def _includes(data: bytes, folder: Path) -> None:
    """The text can include itself."""
    (folder / "a.h").write_bytes(data)
    text = with_headers(decode_text(data), Surroundings(folder, folder)).whole
    hlsl.entry_point(text, kinds.stage_of_source(Path("a.hlsl"), text))


def _files(folder: Path, pattern: str) -> list[bytes]:
    return [path.read_bytes() for path in sorted(folder.glob(pattern))]


def main(scratch: Path) -> None:
    headers, seeds_folder = scratch / "headers", scratch / "seeds"
    headers.mkdir()
    seeds_folder.mkdir()
    sources = _Precompiled(Tools(), Surroundings(headers, headers))
    logs = [fuzz(_RECORDS.spirv, seed, Settings(max_transformations=25)).log.to_bytes() for seed in range(40)]
    readers: dict[str, tuple[Callable[[bytes], object], list[bytes]]] = {
        "spirv": (_spirv, [_RECORDS.spirv]),
        "amber": (
            lambda data: read_amberscript(decode_text(data), sources),
            _files(PUBLIC, "amber-cases/*.amber"),
        ),
        "vkscript": (
            lambda data: read_vkscript(decode_text(data), sources),
            _files(PUBLIC, "amber-cases/*.vkscript"),
        ),
        "vkrunner": (
            lambda data: read_vkrunner(decode_text(data), sources),
            _files(PUBLIC, "vkrunner/*.shader_test"),
        ),
        "fossilize": (
            lambda data: _fossilize(data, headers),
            list(map(unpacked, sorted(PUBLIC.glob("fossils/t*.foz")))),
        ),
        "includes": (lambda data: _includes(data, headers), [_INCLUDING]),
        "job": (_job, _files(CHECKOUT, "corpus/*.json")),
        "log": (lambda data: replay(_RECORDS.spirv, Log.from_bytes(data)), logs),
    }
    read, seeds = readers[sys.argv[1]]
    for n, seed in enumerate(seeds):
        (seeds_folder / str(n)).write_bytes(seed)

    def test(data: bytes) -> None:
        with contextlib.suppress(InputError):
            read(data)

    atheris.Setup([sys.argv[0], str(seeds_folder), *sys.argv[2:]], test)
    atheris.Fuzz()


if __name__ == "__main__":
    with scratch_folder() as folder:
        main(folder)
