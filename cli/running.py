"""`run`."""

import hashlib
import re
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from cli import options
from cli.console import plain, print_json, say
from fuzzcore import InputError
from fuzzcore.settings import check_name
from fuzzcore.spirv.binary import read_module
from harness.model.entry_points import entry_points, new_names
from harness.model.shader import Expectation, Shader
from harness.model.words import counted
from harness.readers.inputs import read_shader
from harness.readers.modules import check_module
from harness.system.config import Tools, load_config
from harness.system.files import read_file


def run(
    path: Annotated[Path, Argument(metavar="INPUT")],
    target: Annotated[str, Option(metavar="T")],
    spv: Annotated[Path | None, Option(metavar="V", help="Run this variant with the input's data.")] = None,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="DIR", help="Save the picture and the buffers.")
    ] = None,
    shader: Annotated[
        str, Option(metavar="NAME", help="Which shader of a script the variant replaces.")
    ] = "",
    timeout: Annotated[float, Option(min=0.01, metavar="SECONDS", help="After this long it is a hang.")] = 30,
    pixel: Annotated[
        list[str] | None,
        Option(metavar="X,Y", help="For --target reference: only this pixel, with its bounds."),
    ] = None,
    config: options.ConfigFile = None,
    as_json: options.Json = False,
) -> None:
    """Run a shader, or a variant of it, on a target. Exits 1 unless it runs and meets its expectations."""
    from harness.targets.registry import Targets

    with Targets(load_config(config)) as targets:
        chosen, read = targets[target], read_shader(path, targets.tools)
        if shader:
            check_name("shader", shader, read.subjects)
            read = read.about(shader)
        if spv:
            read = _with_variant(read, spv, targets.tools, is_named=bool(shader))
        elif not read.subject and chosen.driver is not chosen:
            raise InputError("it has no shader of its own to give to this target", file=str(path))
        for note in read.notes:
            say(f"{path}: {note}")
        if read.made_up:
            say(f"{path}: these inputs are made up: {read.made_up}")
        if pixel:
            chosen = chosen.only_pixels(_pixels(read, pixel))
        result, version = chosen.run(read, timeout), chosen.build.version
    expected = sum(isinstance(command, Expectation) for command in read.commands)
    if result.status == "ok" and expected and result.buffers is None and not (result.passed or result.failed):
        why = result.message or "the target runs no shader"
        result.status = "unsupported"
        result.message = (
            f"it compiles, but its {counted(expected, 'expectation')} could not be checked: {why}"
        )
    buffers = result.buffers or {}
    if output:
        _save(read, buffers, output)
    if as_json:
        print_json(
            {
                "status": result.status if result.status != "invalid_output" else "error",
                "expectations": {"passed": result.passed, "failed": len(result.failed)},
                "failures": result.failed,
                "message": result.message,
                "phase": result.phase,
                "output": result.output,
                "target": target,
                "version": version,
                "compile_seconds": result.compile_seconds,
                "run_seconds": result.run_seconds,
                "buffers": {name: hashlib.sha256(data).hexdigest() for name, data in buffers.items()},
            }
        )
    else:
        expectations = f"{result.passed} expectations passed, {len(result.failed)} failed"
        lines = [f"{result.status} on {version}", result.message, result.output.strip(), *result.failed]
        if result.passed or result.failed:
            lines.append(expectations)
        print(plain("\n".join(filter(None, lines))))
    raise typer.Exit(result.status != "ok" or bool(result.failed))


def _pixels(shader: Shader, words: list[str]) -> list[tuple[int, int]]:
    extent = shader.buffers[shader.picture].extent if shader.picture else None
    if not extent:
        raise InputError("it is for --target reference, and a shader that draws", place="--pixel")
    pixels = []
    for word in words:
        found = re.fullmatch(r"\s*([0-9]{1,9})\s*,\s*([0-9]{1,9})\s*", word)
        if not found or int(found[1]) >= extent[0] or int(found[2]) >= extent[1]:
            raise InputError(f"{word!r} is not X,Y in a picture of {extent[0]}x{extent[1]}", place="--pixel")
        pixels.append((int(found[1]), int(found[2])))
    return pixels


def _with_variant(shader: Shader, path: Path, tools: Tools, is_named: bool) -> Shader:
    """It replaces the module of its stage with which it shares most instructions."""
    try:
        spirv = check_module(tools, read_file(path)).spirv
    except InputError as error:
        raise error.in_file(path) from None

    def fits(module: bytes) -> bool:
        return len(new_names(module, spirv)) == len(list(entry_points(module)))

    def likeness(name: str) -> float:
        theirs = set(map(repr, read_module(shader.codes[name].spirv)))
        return len(theirs & ours) / len(theirs)

    ours = set(map(repr, read_module(spirv)))
    names = [shader.subject] if is_named else shader.subjects
    fitting = [name for name in names if fits(shader.codes[name].spirv)]
    if not fitting:
        raise InputError(
            "it is no variant of the input: its entry points are not the input's", file=str(path)
        )
    return shader.about(max(fitting, key=likeness)).with_spirv(spirv)


def _save(shader: Shader, buffers: dict[str, bytes], folder: Path) -> None:
    from harness.model import pictures

    folder.mkdir(parents=True, exist_ok=True)
    taken: set[str] = set()
    for name, data in buffers.items():
        stem = re.sub(r"[^\w-]", "_", name)[:100]
        while stem.lower() in taken:
            stem += "_"
        taken.add(stem.lower())
        (folder / f"{stem}.bin").write_bytes(data)
    if shader.picture in buffers:
        (folder / "framebuffer.png").write_bytes(
            pictures.png(shader.buffers[shader.picture], buffers[shader.picture])
        )
