"""`report.md`: a finding in words, with how to use its bundle and how it was found."""

import difflib
import shlex
from collections.abc import Collection, Sequence

from fuzzcore import catalogue
from fuzzcore.version import VERSION
from harness.bundles.amber_features import amber_command
from harness.bundles.markdown import code_block, code_span, paragraphs
from harness.bundles.shell_script import commands_of, module_file, program_of
from harness.bundles.story import headline_of, story_of
from harness.culprits.invocations import local_size
from harness.oracle.arbiter import HEADLINES as VERDICTS
from harness.system.environment import assignments
from harness.targets.translation import INPUT
from harness.triage.case import Case
from harness.triage.identity import title_of

CONFIG_FILE = "target.toml"
_MOST_STEPS = 30
#: The commands name these even where a Python package stood in for them.
_STOOD_IN_FOR = {"slangc", "naga"}


def assembly_diff(original: str, variant: str) -> str:
    lines = difflib.unified_diff(
        original.splitlines(), variant.splitlines(), "original.spvasm", "variant.spvasm", lineterm=""
    )
    return "".join(f"{line}\n" for line in lines)


def steps_in_words(kinds: Sequence[str]) -> list[tuple[str, str]]:
    """Each step's kind, and what that kind does."""
    return [(kind, catalogue.describe(catalogue.transformations()[kind])["summary"]) for kind in kinds]


def report(case: Case, files: Collection[str], diff: str, reduced: str, no_script: str) -> str:
    parts = [
        f"# {headline_of(case)}: {code_span(title_of(case))}",
        *paragraphs(story_of(case)),
        "## To see it",
        *_instructions(case, files, no_script),
    ]
    if case.failure.output.strip():
        parts += ["## What the target printed", code_block(case.failure.output)]
    if reduced:
        parts += ["## The reduced module", code_block(reduced)]
    parts += ["## How it was found", "\n".join(_facts(case))]
    if steps := steps_in_words(case.log.kinds):
        listed = [f"{n}. `{kind}`: {summary}" for n, (kind, summary) in enumerate(steps[:_MOST_STEPS], 1)]
        if len(steps) > _MOST_STEPS:
            listed.append(f"\n`log.jsonl` has {len(steps) - _MOST_STEPS} more.")
        if not (case.shrunk and case.shrunk.is_minimal):
            listed.append("\nShrinking did not get to the end, so fewer steps may do.")
        parts += [
            "These steps lead from the original to the variant:",
            "\n".join(listed),
            code_block(diff, "diff"),
        ]
    return "\n\n".join(parts) + "\n"


def _facts(case: Case) -> list[str]:
    setup, verdict = case.setup, case.verdict
    settings = shlex.join(f"{name}={value}" for name, value in setup.env.items())
    return [
        f"- Target: {case.target} (build {setup.build})",
        *([f"- At fault: {case.step}"] if len(setup.steps) > 1 else []),
        *([f"- Environment: {code_span(settings)}"] if settings else []),
        f"- Status: {case.judged.status}; {case.judged.reason}",
        f"- Found with: {code_span(case.shader_name)}",
        *(
            [f"- The interpreter, on that shader: {VERDICTS[verdict.fault]}; {code_span(verdict.text)}"]
            if verdict and not case.is_its_own_test
            else []
        ),
        *circumstances(case),
        f"- Found by shadefuzz {VERSION}",
    ]


def circumstances(case: Case) -> list[str]:
    """What else is known of the smallest test, as the items of a list."""
    found = [f"{name} {opinion}" for name, opinion in case.judged.second_opinions.items()]
    count, shown_by = local_size(case.test) if case.test else 0, case.reduced.shown_by
    if case.reduced.needs_different_values:
        found.append(f"It needs values that differ by invocation. The reduced test has {count} invocations")
    elif count > 1:
        found.append(f"The reduced test has {count} invocations, since it did not show with fewer")
    if shown_by:
        found.append(f"It shows with {', '.join(map(code_span, shown_by))}")
    elif shown_by is not None:
        found.append("None of the options that people commonly use shows it")
    return [f"- {item}" for item in found]


def commands_for(case: Case, files: Collection[str]) -> list[str]:
    """Those that show the bug, in the bundle's folder. The first needs nothing that finding it did not."""
    setup = case.setup
    own = f"shadefuzz repro . --config {CONFIG_FILE}" if setup.config else "shadefuzz repro ."
    if "repro.sh" in files:
        is_enough = not setup.driver and _STOOD_IN_FOR.isdisjoint(map(program_of, setup.commands))
        return ["sh repro.sh"] if is_enough else [own, "sh repro.sh"]
    settings = assignments(setup.env)
    scripts = [name for name in ("reduced.amber", "repro.amber") if name in files and setup.runs_shaders]
    amber = amber_command(case.smallest_test, scripts[0]) if scripts else ""
    return [own, f"env {shlex.join(settings)} {amber}" if settings else amber] if amber else [own]


def _instructions(case: Case, files: Collection[str], no_script: str) -> list[str]:
    words = []
    if "repro.sh" in files:
        commands = (shlex.join(w.replace(INPUT, module_file(case)) for w in c) for c in commands_of(case))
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
