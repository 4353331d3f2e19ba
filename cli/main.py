"""Lists the commands, and turns errors into messages and exit statuses."""

import sys
from collections.abc import Callable

import typer

from cli import hunting, listing, remote, running, serving, variants
from cli.console import complain
from fuzzcore import InputError
from fuzzcore.version import VERSION
from harness.targets.base import TargetError

app = typer.Typer(
    help="Find bugs in SPIR-V shader compilers by rewriting shaders in ways that cannot change their result.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_COMMANDS: dict[str, Callable[..., None]] = {
    "hunt": hunting.hunt,
    "repro": hunting.repro,
    "fuzz": variants.fuzz,
    "replay": variants.replay,
    "shrink": variants.shrink,
    "run": running.run,
    "list": listing.list_things,
    "up": serving.up,
    "submit": remote.submit,
    "campaigns": remote.campaigns,
    "findings": remote.findings,
    "download": remote.download,
    "api": serving.api,
    "worker": serving.worker,
    "scheduler": serving.scheduler,
    "migrate": serving.migrate,
    "backup": serving.backup,
    "restore": serving.restore,
}
for name, command in _COMMANDS.items():
    app.command(name)(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(VERSION)
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, is_eager=True, help="Show the version."
    ),
) -> None:
    pass


def main() -> None:
    try:
        app(prog_name="shadefuzz")
    except (InputError, TargetError) as error:
        complain(error)
        sys.exit(2)
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else error)
        sys.exit(2)
