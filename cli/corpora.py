"""`inspect`, and the reading of a corpus that it shares with `hunt`."""

import contextlib
import dataclasses
import queue
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from cli import options
from cli.console import print_json, print_table, say
from fuzzcore import InputError
from harness.model.words import counted
from harness.system.config import Config, Tools, load_config

if TYPE_CHECKING:
    from harness.oracle.accounts import Account
    from harness.readers.entries import Entry

_MOST_LISTED = 40


def inspect(
    corpus: Annotated[
        list[Path], Argument(metavar="CORPUS", help="A folder, an archive, or shaders' files.")
    ],
    target: Annotated[str, Option(metavar="T", help="Also try each shader on this target.")] = "",
    config: options.ConfigFile = None,
    as_json: options.Json = False,
) -> None:
    """Say what each file is good for, and why, without fuzzing it."""
    from harness.oracle.accounts import account_of
    from harness.targets.registry import Targets

    settings = load_config(config)
    if target:
        with Targets(settings) as targets:
            say(f"{target}: {targets[target].build.version}")
    entries = read_entries(corpus, settings.tools)
    accounts = _tried(entries, settings, target) if target else list(map(account_of, entries))
    accounts.sort(key=lambda account: account.name)
    if as_json:
        print_json([dataclasses.asdict(account) for account in accounts])
    else:
        print_table(("file", "status", "reason"), map(dataclasses.astuple, accounts))
    say(totals(accounts))


def read_entries(paths: list[Path], tools: Tools) -> "list[Entry]":
    from cli.progress import progress
    from harness.readers.corpus import Reading, read_corpus
    from harness.readers.entries import Entry

    entries: dict[str, Entry] = {}
    with progress() as update:
        reading = Reading(
            tools, on_progress=lambda done, total: update(done / total, f"read {done} of {total}")
        )
        for path in paths:
            try:
                found = read_corpus(path, reading)
            except InputError as error:
                if len(paths) == 1 and not path.is_file():
                    raise
                other = error.file if error.file != str(path) else ""
                found = [
                    Entry(path.name, refusal=str(InputError(error.cause, file=other, place=error.place)))
                ]
            for entry in found:
                name = entry.name if entry.name not in entries else f"{path}/{entry.name}"
                entries[name] = dataclasses.replace(entry, name=name)
    return list(entries.values())


def totals(accounts: "list[Account]") -> str:
    counts = Counter(account.status for account in accounts)
    words = {
        "results": "for results",
        "crashes": "only for crashes",
        "refused": "refused",
        "ignored": "ignored",
    }
    parts = [f"{counts[status]} {words[status]}" for status in words if status in counts]  # type: ignore[index]
    return f"{counted(len(accounts), 'file')}: {', '.join(parts) or 'nothing to read'}"


def say_what_is_unused(accounts: "list[Account]") -> None:
    unused = sorted(
        (account for account in accounts if account.is_unused), key=lambda a: a.status != "refused"
    )
    for account in unused[:_MOST_LISTED]:
        say(f"{account.status}: {account.name}: {account.reason}")
    if unused[_MOST_LISTED:]:
        say(f"and {len(unused) - _MOST_LISTED} more, which report.json and `shadefuzz inspect` list")
    say(totals(accounts))


def _tried(entries: "list[Entry]", config: Config, name: str) -> "list[Account]":
    """The answers are remembered, as a hunt's are. A shader that the target cannot take is refused."""
    from cli.progress import progress
    from harness.oracle.accounts import Account, account_of
    from harness.oracle.memory import Qualifications, default_folder
    from harness.system.parallel import CORES
    from harness.system.tools import scratch_folder
    from harness.targets.registry import Targets

    idle, accounts = queue.SimpleQueue[Targets](), list[Account]()

    def tried(entry: "Entry") -> Account:
        if not (entry.shader and entry.shader.subjects):
            return account_of(entry)
        targets = idle.get()
        try:
            found = qualified(entry.name, entry.shader, targets[name])
        finally:
            idle.put(targets)
        account = account_of(entry, found, name)
        is_taken = found.is_fuzzed or found.grade == "failed"
        return account if is_taken else dataclasses.replace(account, status="refused")

    with scratch_folder() as scratch, ThreadPoolExecutor(CORES) as pool, contextlib.ExitStack() as stack:
        qualified, update = Qualifications(default_folder(), scratch), stack.enter_context(progress())
        for _ in range(CORES):
            idle.put(stack.enter_context(Targets(config)))
        stack.callback(pool.shutdown, cancel_futures=True)
        for account in pool.map(tried, entries):
            accounts.append(account)
            update(len(accounts) / len(entries), f"tried {len(accounts)} of {len(entries)} on {name}")
    return accounts
