"""`fuzz`, `replay` and `shrink`."""

import hashlib
import os
import subprocess
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import fuzzcore
from cli import options
from cli.console import complain, print_json, say
from fuzzcore import FuzzerFaultError, InputError, Log, Settings, Variant
from fuzzcore.settings import check_name
from harness.model import limits
from harness.model.shader import Code, Shader
from harness.model.words import counted
from harness.readers.inputs import read_shader
from harness.system.config import Tools, load_config
from harness.system.files import read_file
from harness.system.process import find_program
from harness.system.tools import scratch_folder
from harness.system.validator import validate

Input = Annotated[Path, Argument(metavar="INPUT", help="The original shader.")]
LogFile = Annotated[Path, Argument(metavar="LOG")]
Folder = Annotated[Path, Option("-o", "--output", metavar="DIR")]


def fuzz(
    inputs: Annotated[list[Path], Argument(metavar="INPUT...")],
    output: Folder,
    seed: options.Seed = 1,
    count: Annotated[int, Option(min=1, help="How many seeds, from --seed up.")] = 1,
    donors: Annotated[
        Path | None, Option(metavar="DIR", help="Shaders whose functions may be added.")
    ] = None,
    passes: options.Passes = "",
    without: options.Without = "",
    all_passes: options.AllPasses = False,
    strategy: options.Strategy = None,
    max_transformations: options.MaxTransformations = Settings.max_transformations,
    exact_floats: options.ExactFloats = False,
    capabilities: options.Capabilities = None,
    check: Annotated[bool, Option("--validate", help="Check each variant with spirv-val.")] = False,
    shader: Annotated[
        str, Option(metavar="NAME", help="Which shader of a script. By default the seed picks.")
    ] = "",
    config: options.ConfigFile = None,
    as_json: options.Json = False,
) -> None:
    """Write variants of shaders, each with its log."""
    settings = options.settings_of(
        passes, without, all_passes, strategy, max_transformations, exact_floats, capabilities
    )
    tools = load_config(config).tools
    donated = _donors(donors, tools) if donors else []
    made: list[dict[str, Any]] = []
    status = 0
    for path, name in output_names(inputs).items():
        try:
            read = read_shader(path, tools)
            for note in read.notes:
                say(f"{path}: {note}")
            if shader:
                check_name("shader", shader, read.subjects)
            for number in range(seed, seed + count):
                code = (read.about(shader) if shader else read.for_seed(number)).code
                made.append(
                    _write_variant(
                        code, number, settings, donated, output / f"{name}-{number}", tools if check else None
                    )
                )
                made[-1]["input"] = str(path)
                if fault := made[-1]["fault"]:
                    complain(f"{path}: seed {number}: this is a bug in shadefuzz: {fault}")
                    status = max(status, 1)
        except InputError as error:
            complain(error.in_file(path))
            status = 2
    if as_json:
        print_json(made)
    elif made:
        say(f"wrote {counted(len(made), 'variant')} to {output}")
    raise typer.Exit(status)


def output_names(inputs: list[Path]) -> dict[Path, Path]:
    """Each file's name less its suffix. Those that clash keep their folders, and then their suffixes."""
    places = {Path(os.path.abspath(path)): path for path in reversed(inputs)}  # noqa: PTH100
    names = {}
    for place, path in reversed(places.items()):
        rivals = [other for other in places if other.stem == place.stem]
        within = place.relative_to(os.path.commonpath([rival.parent for rival in rivals]))
        is_twin = Counter(rival.parent for rival in rivals)[place.parent] > 1
        names[path] = within if is_twin else within.parent / place.stem
    return names


def _donors(folder: Path, tools: Tools) -> list[bytes]:
    from harness.readers.corpus import Reading, read_corpus

    entries = read_corpus(folder, Reading(tools, makes_up_inputs=False))
    for entry in entries:
        if entry.refusal:
            say(f"not a donor: {entry.name}: {entry.refusal}")
    found = [e.shader.codes[name].spirv for e in entries if e.shader for name in e.shader.subjects]
    if not found:
        raise InputError("there is no shader in it to donate from", file=str(folder))
    return found


def _write_variant(
    code: Code, seed: int, settings: Settings, donors: list[bytes], stem: Path, tools: Tools | None
) -> dict[str, Any]:
    module, log = Path(f"{stem}.spv"), Path(f"{stem}.jsonl")
    stem.parent.mkdir(parents=True, exist_ok=True)
    try:
        variant = fuzzcore.fuzz(code.spirv, seed, settings, uniforms=code.uniforms, donors=donors)
    except FuzzerFaultError as error:
        log.write_bytes(error.log.to_bytes())
        return {
            "seed": seed,
            "variant": None,
            "log": str(log),
            "steps": len(error.log.steps),
            "fault": str(error),
        }
    module.write_bytes(variant.spirv)
    log.write_bytes(variant.log.to_bytes())
    invalid = validate(tools, variant.spirv).error if tools else ""
    fault = f"the variant is invalid: {invalid}" if invalid else None
    return {
        "seed": seed,
        "variant": str(module),
        "log": str(log),
        "steps": len(variant.log.steps),
        "fault": fault,
    }


def _original_and_log(path: Path, log_path: Path, config: Path | None) -> tuple[Code, Log]:
    shader: Shader = read_shader(path, load_config(config).tools)
    try:
        log = Log.from_bytes(read_file(log_path, limits.UPLOAD_BYTES))
        by_hash = {hashlib.sha256(code.spirv).hexdigest(): code for code in shader.codes.values()}
        code = by_hash.get(log.original_sha256) or shader.for_seed(0).code
        log.check_belongs_to(code.spirv, code.uniforms or log.uniforms)
    except InputError as error:
        raise error.in_file(log_path) from None
    return code, log


def replay(
    path: Input,
    log_path: LogFile,
    output: Annotated[Path, Option("-o", "--output", metavar="OUT.spv")],
    first: Annotated[
        int | None,
        Option("--range", metavar="N", help="Only the first N steps; if negative, all but the last."),
    ] = None,
    config: options.ConfigFile = None,
    as_json: options.Json = False,
) -> None:
    """Apply the steps of a log that apply, and say how many were skipped."""
    code, log = _original_and_log(path, log_path, config)
    variant = fuzzcore.replay(code.spirv, log.with_steps(log.steps[:first]), uniforms=code.uniforms)
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_bytes(variant.spirv)
    if as_json:
        print_json(
            {"variant": str(output), "applied": len(variant.log.steps), "skipped": len(variant.skipped)}
        )
    else:
        print(f"applied {len(variant.log.steps)} steps, skipped {len(variant.skipped)}")


def shrink(
    path: Input,
    log_path: LogFile,
    command: Annotated[
        list[str], Argument(metavar="-- CMD...", help="Gets a variant's path; exits 0 if it is interesting.")
    ],
    output: Folder,
    config: options.ConfigFile = None,
    as_json: options.Json = False,
) -> None:
    """Drop steps from a log for as long as a command finds the variant interesting."""
    code, log = _original_and_log(path, log_path, config)
    program, calls = find_program(command[0]), 0
    output.mkdir(parents=True, exist_ok=True)

    def is_interesting(spirv: bytes) -> bool:
        nonlocal calls
        calls += 1
        with scratch_folder() as scratch:
            (scratch / "variant.spv").write_bytes(spirv)
            done = subprocess.run(
                [program, *command[1:], scratch / "variant.spv"],
                stdin=subprocess.DEVNULL,
                stdout=2,
                check=False,
            )
        return done.returncode == 0

    def save(variant: Variant) -> None:
        (output / "shrunk.spv").write_bytes(variant.spirv)
        (output / "shrunk.jsonl").write_bytes(variant.log.to_bytes())

    try:
        kinds = fuzzcore.shrink(
            code.spirv, log, is_interesting, uniforms=code.uniforms, on_progress=save
        ).log.kinds
    except InputError as error:
        complain(error.in_file(log_path))
        raise typer.Exit(1) from None
    if as_json:
        print_json(
            {
                "variant": str(output / "shrunk.spv"),
                "log": str(output / "shrunk.jsonl"),
                "transformations": kinds,
                "calls": calls,
            }
        )
    else:
        print(f"{len(kinds)} of {len(log.steps)} steps are left after {calls} calls: {', '.join(kinds)}")
