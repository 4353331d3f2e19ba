"""Lists the commands, and turns errors into messages and exit statuses."""

import errno
import importlib
import sys

import typer

from cli.console import complain
from cli.statuses import BAD_INPUT, INCOMPLETE
from fuzzcore import InputError
from fuzzcore.version import VERSION
from harness.system.files import describe_os_error
from harness.targets.base import TargetError

app = typer.Typer(
    help="Find bugs in SPIR-V shader compilers by rewriting shaders in ways that cannot change their result.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
#: The module and the function of each.
_COMMANDS = {
    "hunt": ("hunting", "hunt"),
    "repro": ("repro", "repro"),
    **{name: ("variants", name) for name in ("fuzz", "replay", "shrink")},
    "inspect": ("corpora", "inspect"),
    "generate": ("generating", "generate"),
    "run": ("running", "run"),
    "list": ("listing", "list_things"),
    "check": ("checking", "check"),
    "up": ("serving", "up"),
    "submit": ("submitting", "submit"),
    **{name: ("remote", name) for name in ("findings", "mark", "merge", "note", "download", "campaigns")},
    **{name: ("remote", name) for name in ("cancel", "retry", "corpora", "remove", "schedules")},
    **{name: ("serving", name) for name in ("api", "worker", "scheduler", "migrate", "backup", "restore")},
}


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
    """Only the command that is asked for is loaded, if there is one."""
    for name in [word for word in sys.argv[1:2] if word in _COMMANDS] or _COMMANDS:
        module, function = _COMMANDS[name]
        app.command(name)(getattr(importlib.import_module(f"cli.{module}"), function))
    try:
        app(prog_name="shadefuzz")
    except (InputError, TargetError) as error:
        complain(error)
        sys.exit(BAD_INPUT)
    except OSError as error:
        complain(describe_os_error(error))
        sys.exit(INCOMPLETE if error.errno in (errno.ENOSPC, errno.EDQUOT) else BAD_INPUT)
