"""`list`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from cli import options
from cli.console import print_json, print_table
from fuzzcore import InputError, catalogue
from fuzzcore.generator.features import FEATURES
from fuzzcore.settings import check_name
from harness.system.config import load_config
from harness.targets.base import TargetError


def list_things(
    what: Annotated[str, Argument(metavar="transformations|passes|targets|features")],
    target: Annotated[
        str | None,
        Option(metavar="T", help="For features: say what the survey of this target makes of each."),
    ] = None,
    config: options.ConfigFile = None,
    as_json: options.Json = False,
) -> None:
    """List the kinds of transformation, the passes, this machine's targets, or the generator's features."""
    check_name("list", what, ("transformations", "passes", "targets", "features"))
    if target and what != "features":
        raise InputError("it is for `list features`", place="--target")
    rows: list[dict[str, Any]]
    columns: tuple[str, ...] = ("name", "family", "summary")
    if what == "features":
        rows, columns = (
            _features(target, config),
            ("name", "status", "reason") if target else ("name", "summary"),
        )
    elif what == "targets":
        rows, columns = _targets(config), ("name", "kind", "version")
    elif what == "passes":
        rows = [
            {"name": name} | catalogue.describe(found.propose) for name, found in catalogue.passes().items()
        ]
    else:
        rows = [
            {"name": kind} | catalogue.describe(found) for kind, found in catalogue.transformations().items()
        ]
    if as_json:
        print_json(rows)
    else:
        print_table(columns, ([row[column] or row.get("error", "") for column in columns] for row in rows))


def _features(target: str | None, config: Path | None) -> list[dict[str, Any]]:
    from cli.progress import surveyed
    from harness.targets.registry import Targets

    rows = [
        {"name": f.name, "summary": f.summary, "weight": f.weight, "needs": f.needs}
        for f in FEATURES.values()
    ]
    if not target:
        return rows
    with Targets(load_config(config)) as targets:
        return [
            row | found
            for row, found in zip(rows, surveyed(targets[target], targets.tools).table(), strict=True)
        ]


def _targets(config: Path | None) -> list[dict[str, Any]]:
    from harness.targets.registry import REFERENCE, Targets

    rows: list[dict[str, Any]] = []
    with Targets(load_config(config)) as targets:
        for name in dict.fromkeys([*targets.names(), REFERENCE]):
            rows.append(
                {"name": name, "kind": targets[name].kind, "version": "", "build": "", "features": []}
            )
            try:
                build = targets[name].build
                rows[-1] |= {"version": build.version, "build": build.digest, "features": build.features}
            except TargetError as error:
                rows[-1]["error"] = str(error)
    return rows
