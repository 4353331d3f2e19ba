"""`report.md`: a finding in words, ready to paste into a tracker."""

import difflib
import re
import shlex
from collections.abc import Collection, Sequence

from fuzzcore import catalogue
from fuzzcore.version import VERSION
from harness.bundles.shell_script import artifact_files, module_file
from harness.culprits.invocations import local_size
from harness.oracle.arbiter import HEADLINES as VERDICTS
from harness.system.environment import assignments
from harness.targets.translation import INPUT
from harness.triage.case import Case

HEADLINES = {
    "crash": "crashes",
    "hang": "does not finish",
    "wrong_result": "gives a wrong result",
    "invalid_output": "writes invalid output",
    "rejected": "refuses a valid module",
}
CONFIG_FILE = "target.toml"
_MOST_LINES = 150
_MOST_STEPS = 30


def code_span(text: str) -> str:
    """Text that Markdown shows as it is."""
    ticks = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    space = " " if len(ticks) > 1 else ""
    return f"{ticks}{space}{' '.join(text.split())}{space}{ticks}"


def code_block(text: str, language: str = "") -> str:
    lines = text.strip("\n").splitlines()
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"[{len(lines) - _MOST_LINES} more lines]"]
    shown = "\n".join(lines)
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", shown)), default=0))
    return f"{fence}{language}\n{shown}\n{fence}"


def assembly_diff(original: str, variant: str) -> str:
    lines = difflib.unified_diff(
        original.splitlines(), variant.splitlines(), "original.spvasm", "variant.spvasm", lineterm=""
    )
    return "".join(f"{line}\n" for line in lines)


def steps_in_words(kinds: Sequence[str]) -> list[tuple[str, str]]:
    """Each step's kind, and what that kind does."""
    return [(kind, catalogue.describe(catalogue.transformations()[kind])["summary"]) for kind in kinds]


def report(case: Case, title: str, files: Collection[str], diff: str, reduced: str, no_script: str) -> str:
    failure = case.failure
    module = (
        "The module is valid"
        if not case.log.steps
        else "The variant is valid, and must do what the original does"
    )
    parts = [
        f"# {_headline(case)}: {code_span(title)}",
        f"{module}. What happens: {code_span(failure.message or str(failure.signature))}",
        "\n".join(
            [
                f"- Target: {case.target}, {code_span(case.setup.version)} (build {case.setup.build})",
                *_steps(case),
                *([f"- Environment: {code_span(_assignments(case))}"] if case.setup.env else []),
                f"- Found with: {code_span(case.shader_name)}",
                f"- Status: {case.judged.status}; {case.judged.reason}",
                *(
                    f"- The interpreter: {VERDICTS[r.fault]}; {code_span(r.text)}"
                    for r in [case.verdict]
                    if r
                ),
                *(f"- {name} {opinion}" for name, opinion in case.judged.second_opinions.items()),
                *_invocations(case),
                *_common_ways(case),
                f"- Found by shadefuzz {VERSION}",
            ]
        ),
        "## To see it",
        *_instructions(case, files, no_script),
    ]
    if failure.output.strip():
        parts += ["## What the target printed", code_block(failure.output)]
    for name, data in artifact_files(case).items():
        if not name.endswith(".spv"):
            text = code_block(data.decode(errors="replace"), name.rpartition(".")[2])
            parts += [f"## The test as it was translated, in `{name}`", text]
    if reduced:
        parts += ["## The reduced module", code_block(reduced)]
    if steps := steps_in_words(case.log.kinds):
        listed = [f"{n}. `{kind}`: {summary}" for n, (kind, summary) in enumerate(steps[:_MOST_STEPS], 1)]
        if len(steps) > _MOST_STEPS:
            listed.append(f"\n`log.jsonl` has {len(steps) - _MOST_STEPS} more.")
        if not (case.shrunk and case.shrunk.is_minimal):
            listed.append("\nShrinking did not get to the end, so fewer steps may do.")
        parts += [
            "## The steps from the original to the variant",
            "\n".join(listed),
            code_block(diff, "diff"),
        ]
    return "\n\n".join(parts) + "\n"


def _assignments(case: Case) -> str:
    return shlex.join(f"{name}={value}" for name, value in case.setup.env.items())


def _headline(case: Case) -> str:
    """Of a text that does not compile, it says what the step at fault does."""
    failure, steps = case.failure, case.setup.steps
    if len(steps) < 2 or not case.judged.steps:
        return f"{case.target} {HEADLINES[failure.kind]}"
    if not (failure.is_refusal and failure.step and (text := steps[failure.step - 1].writes) != "spirv"):
        return f"{case.step} {HEADLINES[failure.kind]}"
    writer, reader, language = steps[failure.step - 1].name, steps[failure.step].name, str(text).upper()
    if reader not in case.judged.steps:
        return f"{case.step} writes invalid {language}"
    return f"{reader} refuses {f'valid {language}' if case.step == reader else f'the {language} of {writer}'}"


def _steps(case: Case) -> list[str]:
    if len(case.setup.steps) < 2:
        return []
    steps = ", then ".join(f"{step.name} ({code_span(step.version)})" for step in case.setup.steps)
    return [f"- Steps: {steps}", f"- At fault: {case.step}"]


def _invocations(case: Case) -> list[str]:
    count = local_size(case.test) if case.test else 0
    if case.reduced.needs_different_values:
        return [f"- It needs values that differ by invocation. The reduced test has {count} invocations"]
    return [f"- The reduced test has {count} invocations, since it did not show with fewer"] * (count > 1)


def _common_ways(case: Case) -> list[str]:
    if case.reduced.shown_by is None:
        return []
    if case.reduced.shown_by:
        return [f"- It shows with {', '.join(map(code_span, case.reduced.shown_by))}"]
    return ["- None of the options that people commonly use shows it"]


def commands_for(case: Case, files: Collection[str]) -> list[str]:
    """Those that show the bug, in the bundle's folder."""
    if case.setup.config and not case.setup.runs_shaders:
        return [f"shadefuzz repro . --config {CONFIG_FILE}"]
    commands = ["sh repro.sh"] if "repro.sh" in files else []
    settings = shlex.join(assignments(case.setup.env))
    before = f"env {settings} " if case.setup.config and settings else ""
    version = max(code.spirv[5] for code in case.shader.codes.values())
    vulkan = "1.3" if version > 5 else "1.2" if version > 3 else "1.1"
    scripts = (name for name in ("reduced.amber", "repro.amber") if name in files)
    commands += (f"{before}amber -v {vulkan} -t spv1.{version} {script}" for script in scripts)
    return commands or ["shadefuzz repro ."]


def _instructions(case: Case, files: Collection[str], no_script: str) -> list[str]:
    words = []
    if "repro.sh" in files:
        own = (command for command in case.setup.commands if command[0] != "spirv-val")
        commands = (shlex.join(word.replace(INPUT, module_file(case)) for word in command) for command in own)
        words.append(f"It runs {', then '.join(map(code_span, commands))}.")
    if case.setup.config and not case.setup.runs_shaders:
        words = [f"The driver only has to make the pipeline. `{CONFIG_FILE}` has its path and environment."]
        if "repro.amber" in files:
            words.append("`repro.amber` makes the same pipeline, on a device that can run it.")
    elif "reduced.amber" in files:
        words.append("`reduced.amber` is well defined, and expects what every correct driver gives.")
    if no_script:
        words.append(f"There is no `repro.amber`: {no_script}.")
    return [code_block("\n".join(commands_for(case, files)), "sh"), *words]
