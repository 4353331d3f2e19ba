"""`repro`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from cli import options
from cli.console import plain, print_json
from harness.model.result import RunnerFaultError
from harness.system.config import load_config
from harness.system.files import describe_os_error
from harness.targets.base import TargetError

#: What `git bisect run` takes for good, bad, and cannot be tested.
_BISECT = {"passes": 0, "fails": 1, "cannot tell": 125}


def repro(
    bundle: Annotated[Path, Argument(metavar="BUNDLE", help="A folder or a zip.")],
    target: Annotated[str, Option(metavar="T", help="By default, the target that it was found on.")] = "",
    config: options.ConfigFile = None,
    as_json: options.Json = False,
) -> None:
    """Run a bundle again. Exits 0 if it passes, 1 for the same bug, and 125 for anything else."""
    from harness.bundles.bundle import read_bundle
    from harness.targets.registry import Targets
    from harness.triage.recheck import Recheck, recheck

    found = read_bundle(bundle)
    with Targets(load_config(config)) as targets:
        chosen = targets[target or found.target]
        try:
            answer = recheck(found, chosen, targets.tools)
        except (TargetError, RunnerFaultError) as error:
            answer = Recheck("cannot tell", str(error))
        except OSError as error:
            answer = Recheck("cannot tell", describe_os_error(error))
    if as_json:
        print_json({"target": chosen.name, "result": answer.answer, "reason": answer.reason})
    else:
        print(
            plain(f"{chosen.name}: {'still ' * (answer.answer == 'fails')}{answer.answer}: {answer.reason}")
        )
    raise typer.Exit(_BISECT[answer.answer])
