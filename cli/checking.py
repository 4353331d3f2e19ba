"""`check`."""

import dataclasses
import shlex
import textwrap
from collections import Counter
from typing import Annotated

import typer
from typer import Argument

from cli import options
from cli.console import plain, print_json
from harness.system.config import load_config

_WIDTH, _INDENT = 110, 14
_FEATURES_SHOWN = 10


def check(
    target: Annotated[str, Argument(metavar="TARGET")],
    config: options.ConfigFile = None,
    as_json: options.Json = False,
) -> None:
    """Start a target, run known answers on it, and say what it will be tested for. Exits 1 if it is unfit."""
    from cli.progress import surveyed
    from harness.targets.registry import Targets
    from harness.trials.checkup import check_up
    from harness.trials.survey import summary_of

    with Targets(load_config(config)) as targets:
        chosen = targets[target]
        found = check_up(chosen, targets.second_opinions(chosen), lambda: surveyed(chosen, targets.tools))
    if as_json:
        head = {"target": target, "kind": chosen.kind, "trusted": not found.problems, "env": dict(chosen.env)}
        print_json(head | dataclasses.asdict(found))
        raise typer.Exit(bool(found.problems))
    if found.build:
        _show("build", f"{found.build.version} ({found.build.digest})")
    _show("environment", shlex.join(f"{name}={value}" for name, value in chosen.env.items()))
    for heading, text in found.facts.items():
        _show(heading, text)
    if found.build:
        _show("features", " ".join(name for name in found.build.features if _is_for_shaders(name)))
    outcomes = Counter(answer.outcome for answer in found.answers)
    _show("known answers", ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items()))
    for answer in found.answers:
        if answer.detail:
            _show(answer.outcome, f"{answer.shader} ({answer.stage}): {answer.detail}")
    if found.survey:
        _show("survey", f"{summary_of(found.survey)}; `shadefuzz list features --target {target}` has each")
    for name, reason in list(found.failing.items())[:_FEATURES_SHOWN]:
        _show("fails", f"{name}: {reason}")
    _show("tested for", ", ".join(found.tested_for))
    for heading, lines in (("note", found.notes), ("wrong", found.problems)):
        for line in lines:
            _show(heading, line)
    print(plain(f"{target} {'cannot be trusted' if found.problems else 'is ready'}"))
    raise typer.Exit(bool(found.problems))


def _is_for_shaders(feature: str) -> bool:
    """The JSON has them all."""
    return feature.startswith(("Vulkan", "shader", "Subgroup", "storage", "scalar", "variablePointers"))


def _show(heading: str, text: str) -> None:
    if text:
        lines = textwrap.wrap(plain(text), _WIDTH - _INDENT, break_long_words=False, break_on_hyphens=False)
        print(f"{heading} ".ljust(_INDENT) + f"\n{' ' * _INDENT}".join(lines))
