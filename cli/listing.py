"""`list`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from cli import options
from cli.console import print_json, print_table
from fuzzcore import catalogue
from fuzzcore.settings import check_name
from harness.system.config import load_config
from harness.targets.base import TargetError


def list_things(
    what: Annotated[str, Argument(metavar="transformations|passes|targets")],
    config: options.ConfigFile = None,
    as_json: options.Json = False,
) -> None:
    """List the kinds of transformation, the passes, or the targets of this machine."""
    check_name("list", what, ("transformations", "passes", "targets"))
    rows: list[dict[str, Any]]
    if what == "targets":
        rows = _targets(config)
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
        columns = ("name", "kind", "version") if what == "targets" else ("name", "family", "summary")
        print_table(columns, ([row[column] or row.get("error", "") for column in columns] for row in rows))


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
