"""`repro`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from cli import options
from cli.console import plain, print_json
from fuzzcore import InputError
from harness.model.result import RunnerFaultError
from harness.system.config import load_config
from harness.system.files import describe_os_error
from harness.targets.base import TargetError

if TYPE_CHECKING:
    from collections.abc import Callable

    from harness.targets.registry import Targets
    from harness.triage.case import Case

#: What `git bisect run` takes for bad, cannot be tested, and good. The first that any bundle has counts.
_BISECT = {"fails": 1, "cannot tell": 125, "passes": 0}


def repro(
    bundles: Annotated[
        list[Path], Argument(metavar="BUNDLE...", help="A folder or a zip, of one or of many.")
    ],
    target: Annotated[str, Option(metavar="T", help="By default, the target that it was found on.")] = "",
    junit: Annotated[
        Path | None, Option(metavar="FILE", help="Write a JUnit file, with a test for each.")
    ] = None,
    config: options.ConfigFile = None,
    as_json: options.Json = False,
) -> None:
    """Run bundles again. Exits 1 if one shows its bug, or else 125 if one cannot tell, and 0 if all pass."""
    from harness.bundles.bundle import bundles_in
    from harness.targets.registry import Targets

    found = {name: read for path in bundles for name, read in bundles_in(path).items()}
    is_suite = len(found) > 1 or (bundles[0].is_dir() and Path(next(iter(found))) != bundles[0])
    rows = []
    with Targets(load_config(config)) as targets:
        for name, read in found.items():
            rows.append(row := {"bundle": name, **_answer(read, target, targets, is_suite)})
            if not as_json:
                result = f"still {row['result']}" if row["result"] == "fails" else row["result"]
                bundle = f"{name}: " if is_suite else ""
                print(plain(f"{bundle}{row['target']}: {result}: {row['reason']}"), flush=True)
    if junit:
        from cli.junit import write_bundles

        write_bundles(junit, rows)
    if as_json:
        print_json(rows if is_suite else rows[0])
    raise typer.Exit(
        next(status for result, status in _BISECT.items() if any(r["result"] == result for r in rows))
    )


def _answer(read: "Callable[[], Case]", target: str, targets: "Targets", is_suite: bool) -> dict[str, str]:
    """In a suite, a damaged bundle or a missing target must not keep the others from running."""
    from harness.triage.recheck import Recheck, recheck

    try:
        case = read()
        target = target or case.target
        answer = recheck(case, targets[target], targets.tools)
    except (InputError, TargetError, RunnerFaultError) as error:
        if isinstance(error, InputError) and not is_suite:
            raise
        answer = Recheck("cannot tell", str(error))
    except OSError as error:
        answer = Recheck("cannot tell", describe_os_error(error))
    return {"target": target, "result": answer.answer, "reason": answer.reason}
