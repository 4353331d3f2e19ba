"""Makes a bundle's files, and reads a bundle back."""

import contextlib
import functools
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path

from fuzzcore import InputError
from harness.bundles import amber_script
from harness.bundles.amber_words import InexpressibleError
from harness.bundles.issue import ISSUE_FILE, issue
from harness.bundles.report import CONFIG_FILE, assembly_diff, report
from harness.bundles.shell_script import (
    OUTPUT_LISTING,
    OUTPUT_SCRIPT,
    TEST_FILE,
    artifact_files,
    output_test,
    shell_script,
)
from harness.model import limits, pictures, stored
from harness.model.elements import values_at
from harness.system.config import Tools
from harness.system.files import read_file
from harness.system.tools import disassemble
from harness.triage.case import Case

CASE_FILE = "case.json"
_IS_OUTPUT = "# This holds what the tool wrote, so it fails after a fix too. repro.sh runs the tool again."


def bundle_files(case: Case, tools: Tools) -> dict[str, bytes]:
    modules = {"original": case.shader.code.spirv, "variant": case.variant}
    modules |= {"reduced": case.reduced.spirv} if case.reduced.spirv else {}
    modules |= {"translated": case.reduced.from_variant} if case.reduced.from_variant else {}
    listings = {name: _listing(tools, spirv) for name, spirv in modules.items()}
    diff = assembly_diff(listings["original"], listings["variant"])
    files = {f"{name}.spv": spirv for name, spirv in modules.items()}
    files |= {f"{name}.spvasm": text.encode() for name, text in listings.items()}
    files |= {"log.jsonl": case.log_bytes, "variant.diff": diff.encode(), CASE_FILE: stored.dump(case)}
    files |= {
        "output.txt": case.failure.output.encode(),
        "message.txt": case.failure.message.encode(),
    } | _results(case)
    files |= artifact_files(case)
    if case.setup.config:
        files[CONFIG_FILE] = case.setup.config.encode()
    no_script = ""
    if case.reduced.from_variant or not case.setup.commands:
        try:
            files["repro.amber"] = _amber(case, tools).encode()
        except InexpressibleError as error:
            no_script = f"AmberScript cannot express {error}"
        except (InputError, OSError) as error:
            no_script = str(error)
    if case.test and case.reduced.translated:
        files |= {"reduced-translated.spv": case.reduced.translated, TEST_FILE: stored.dump(case.test)}
    tests = {"reduced.amber": (case.test, ""), OUTPUT_SCRIPT: (output_test(case), OUTPUT_LISTING)}
    for name, (test, listing) in tests.items():
        with contextlib.suppress(InexpressibleError, InputError, OSError):
            if test:
                files[name] = amber_script.running_script(tools, test, bool(case.test), listing).encode()
    if case.setup.commands:
        files["repro.sh"] = shell_script(case, tools, files).encode()
    files["report.md"] = report(case, files, diff, listings.get("reduced", ""), no_script).encode()
    return files | {ISSUE_FILE: issue(case, files).encode()}


def _listing(tools: Tools, spirv: bytes) -> str:
    """With the ids as numbers, so that a variant's lines match its original's."""
    try:
        return disassemble(tools, spirv, "--raw-id")
    except (InputError, OSError) as error:
        return f"; {error}\n"


def _results(case: Case) -> dict[str, bytes]:
    shader, reference = case.shader, case.expected
    difference = (
        reference.difference(shader, case.failure.actual) if reference and case.failure.actual else None
    )
    if not (difference and reference and case.failure.actual):
        return {}
    buffer = shader.buffers[difference.buffer]
    expected, actual = reference.buffers[difference.buffer], case.failure.actual[difference.buffer]
    wrong = [int(n) for n in reference.wrong_elements(difference.buffer, buffer, actual)]
    files = {"expected.bin": expected, "actual.bin": actual}
    if pictures.can_show(buffer):
        files |= {"expected.png": pictures.png(buffer, expected), "actual.png": pictures.png(buffer, actual)}
        return files | {"difference.png": pictures.difference_png(buffer, expected, wrong)}
    rows = [
        f"{n}: [{values_at(buffer, actual, n)}], and should be [{values_at(buffer, expected, n)}]"
        for n in wrong[:1000]
    ]
    return files | {"difference.txt": "\n".join([difference.description, *rows, ""]).encode()}


def _amber(case: Case, tools: Tools) -> str:
    script = _failing_script(case, tools)
    is_output = case.reduced.from_variant and case.failure.kind == "wrong_result"
    return script.replace("\n", f"\n{_IS_OUTPUT}\n", 1) if is_output else script


def _failing_script(case: Case, tools: Tools) -> str:
    reference = case.expected
    if case.failure.kind != "wrong_result":
        return amber_script.running_script(tools, case.smallest_test)
    variant = case.reduced.from_variant or case.variant
    if case.oracle.source != "baseline" or not (reference and case.failure.actual):
        return amber_script.running_script(tools, case.shader.with_spirv(variant), with_expectations=True)
    if variant == case.shader.code.spirv:
        return amber_script.expecting_script(tools, case.shader, reference, case.failure.actual)
    return amber_script.comparing_script(tools, case.shader, variant, list(reference.buffers))


def folder_name(target: str, kind: str, title: str) -> str:
    words = re.findall("[a-z0-9]+", f"{kind} {title}".lower())
    return f"{target}-{'-'.join(dict.fromkeys(words))}"[:80].rstrip("-")


def zipped(files: Mapping[str, bytes]) -> bytes:
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, data in files.items():
            info = zipfile.ZipInfo(name)
            info.external_attr = (0o100755 if name.endswith(".sh") else 0o100644) << 16
            archive.writestr(info, data, zipfile.ZIP_DEFLATED)
    return stream.getvalue()


def read_bundle(path: Path) -> Case:
    """A folder, a zip, or the case's own file."""
    return next(iter(bundles_in(path).values()))()


def bundles_in(path: Path, may_be_none: bool = False) -> dict[str, Callable[[], Case]]:
    """One bundle, or all those in a folder or a zip, each by its name. They are read when they are called."""
    found: dict[str, Callable[[], bytes]] = {}
    is_one = (path / CASE_FILE).is_file()
    for file in [path / CASE_FILE] if is_one else sorted(path.rglob("*")) if path.is_dir() else [path]:
        if file.name == CASE_FILE or (file == path and file.suffix == ".json"):
            name = file.parent if file.name == CASE_FILE else file
            found[str(name)] = functools.partial(read_file, file, limits.UNPACKED_BYTES)
        elif file == path or file.suffix.lower() == ".zip":
            found |= _zipped_cases(file)
    if not (found or may_be_none):
        raise InputError(f"not a bundle: a folder or a zip with {CASE_FILE} is needed", file=str(path))
    return {name: functools.partial(_load, name, read) for name, read in found.items()}


def _zipped_cases(path: Path) -> dict[str, Callable[[], bytes]]:
    """A zip that cannot be opened stands for one bundle that cannot be read."""

    def read(name: str) -> bytes:
        try:
            with zipfile.ZipFile(io.BytesIO(read_file(path, limits.UPLOAD_BYTES))) as archive:
                limits.check("the size of its case", archive.getinfo(name).file_size, limits.UNPACKED_BYTES)
                return archive.read(name)
        except (zipfile.BadZipFile, zlib.error):
            raise InputError(f"not a bundle: a folder or a zip with {CASE_FILE} is needed") from None

    try:
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if name.rpartition("/")[2] == CASE_FILE]
    except (zipfile.BadZipFile, OSError):
        names = [CASE_FILE]
    return {f"{path}/{name}".rpartition("/")[0]: functools.partial(read, name) for name in names}


def _load(name: str, read: Callable[[], bytes]) -> Case:
    try:
        return stored.load(Case, read())
    except InputError as error:
        raise error.in_file(Path(name)) from None
