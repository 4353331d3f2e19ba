"""The commands that look at a service's findings, campaigns, corpora and schedules, and change them."""

import io
import itertools
import sys
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option, confirm

from cli import options
from cli.console import print_json, print_table, say
from fuzzcore import InputError

if TYPE_CHECKING:
    from cli.client import Client

Most = Annotated[int, Option(min=1, help="Show at most this many.")]
Search = Annotated[str, Option(metavar="WORDS")]
Target = Annotated[str, Option(metavar="T")]
FindingIds = Annotated[list[int], Argument(metavar="FINDING...", min=1)]
CampaignId = Annotated[int, Argument(metavar="CAMPAIGN", min=1)]
_FINDING_COLUMNS = ("id", "target", "kind", "status", "state", "hits", "signature")


def connect() -> "Client":
    from cli.client import Client

    return Client()


def print_findings(found: list[dict[str, Any]]) -> None:
    if found:
        print_table(_FINDING_COLUMNS, map(_row, found))
    if groups := [finding["id"] for finding in found if len(finding["group_findings"] or ()) > 1]:
        say(f"To list a group: shadefuzz findings --group {groups[0]}")


def _row(finding: dict[str, Any]) -> list[object]:
    if finding["campaign_hits"] is not None:
        finding = finding | {"hits": finding["campaign_hits"]}
    if others := (finding["group_findings"] or [])[1:]:
        finding = finding | {
            "target": ", ".join(dict.fromkeys((finding["target"], *finding["group_targets"]))),
            "hits": finding["group_hits"],
            "signature": f"{finding['signature']} (and {len(others)} more)",
        }
    return [finding[column] for column in _FINDING_COLUMNS]


def _show(items: Iterable[dict[str, Any]], columns: tuple[str, ...], limit: int, as_json: bool) -> None:
    found = list(itertools.islice(items, limit))
    if as_json:
        print_json(found)
    else:
        print_table(columns, ([item[column] for column in columns] for item in found))


def findings(
    campaign: Annotated[int | None, Option(min=1, metavar="ID")] = None,
    target: Target = "",
    kind: Annotated[str, Option(help="Such as crash or wrong_result.")] = "",
    state: Annotated[str, Option(help="A state, or open.")] = "",
    search: Search = "",
    since: Annotated[str, Option(metavar="DATE", help="First seen, or last returned, from then on.")] = "",
    regression: Annotated[bool, Option("--regression", help="Only regressions.")] = False,
    proven: Annotated[
        bool, Option("--proven", help="Only results that the interpreter proves wrong.")
    ] = False,
    group: Annotated[
        int | None, Option(min=1, metavar="FINDING", help="List each finding in the group of this one.")
    ] = None,
    ungrouped: Annotated[bool, Option("--ungrouped", help="Give each finding a row.")] = False,
    sort: Annotated[str, Option(help="Such as hits, or -hits for the most first.")] = "",
    limit: Most = 200,
    as_csv: Annotated[bool, Option("--csv", help="Print all that match, for a spreadsheet.")] = False,
    as_json: options.Json = False,
) -> None:
    """List the service's findings, newest first. The table has one row for a group."""
    from cli.client import given

    client = connect()
    query = {
        "campaign": campaign,
        "target": target,
        "kind": kind,
        "state": state,
        "q": search,
        "since": since,
    }
    query |= {"regression": regression or None, "proven": proven or None, "group": group, "sort": sort}
    if as_csv:
        print(client.request("GET", "/findings.csv", params=given(query)).text, end="")
        return
    grouped = not (as_json or group or ungrouped)
    found = list(itertools.islice(client.items("/findings", grouped=grouped or None, **query), limit))
    if as_json:
        print_json(found)
    elif found:
        print_findings(found)
    else:
        say("no finding matches")


def mark(
    state: Annotated[str, Argument(help="new, confirmed, reported, ignored or fixed.")],
    ids: FindingIds,
    link: Annotated[str | None, Option(metavar="URL", help="Where it is reported.")] = None,
) -> None:
    """Change the state of these findings, and of no other in their groups."""
    body = {"ids": ids, "state": state, "tracker_url": link}
    print_findings(connect().request("PATCH", "/findings", json=body).json()["items"])


def merge(
    ids: FindingIds,
    into: Annotated[
        int | None,
        Option(min=1, metavar="FINDING", help="The one that stays. By default the earliest open one."),
    ] = None,
    undo: Annotated[bool, Option("--undo", help="Give these duplicates back what they had.")] = False,
) -> None:
    """Make findings duplicates of one of them, or undo that."""
    if undo and into:
        raise InputError("give either --into or --undo")
    client = connect()
    if undo:
        print_findings([client.request("POST", f"/findings/{id_}/unmerge").json() for id_ in ids])
    else:
        print_findings([client.request("POST", "/findings/merge", json={"ids": ids, "into": into}).json()])


def note(finding: Annotated[int, Argument(min=1)], text: str) -> None:
    """Add a note to a finding."""
    connect().request("POST", f"/findings/{finding}/notes", json={"text": text})


def download(
    ids: FindingIds, output: Annotated[Path, Option("-o", "--output", metavar="DIR")] = Path()
) -> None:
    """Save the bundles of findings, each in DIR/finding-ID."""
    client = connect()
    for id_ in ids:
        with zipfile.ZipFile(io.BytesIO(client.request("GET", f"/findings/{id_}/bundle").content)) as archive:
            archive.extractall(output / f"finding-{id_}")
        print(output / f"finding-{id_}")


def campaigns(
    state: Annotated[str, Option(help="Such as running.")] = "",
    target: Target = "",
    schedule: Annotated[int | None, Option(min=1, metavar="ID")] = None,
    search: Search = "",
    limit: Most = 20,
    as_json: options.Json = False,
) -> None:
    """List the service's campaigns, newest first."""
    items = connect().items("/campaigns", state=state, target=target, schedule=schedule, q=search)
    rows = (
        items
        if as_json
        else (c | {"trials": c["trials_done"], "targets": ",".join(c["targets"])} for c in items)
    )
    _show(rows, ("id", "state", "trials", "targets", "name"), limit, as_json)


def cancel(campaign: CampaignId) -> None:
    """Stop a campaign. What it has found is kept."""
    connect().request("POST", f"/campaigns/{campaign}/cancel")


def retry(campaign: CampaignId) -> None:
    """Have a campaign's set-aside work tried again."""
    client = connect()
    client.request("POST", f"/campaigns/{campaign}/retry")
    print(f"{client.url}/campaigns/{campaign}")


def corpora(search: Search = "", limit: Most = 100, as_json: options.Json = False) -> None:
    """List the revisions of the service's corpora, newest first."""
    columns = ("id", "revision", "state", "shaders", "refused", "name")
    _show(connect().items("/corpora", q=search), columns, limit, as_json)


def remove(
    what: Literal["campaign", "corpus", "schedule"],
    ids: Annotated[list[int], Argument(metavar="ID...", min=1)],
) -> None:
    """Remove campaigns, corpora or schedules from the service. Findings stay."""
    client = connect()
    for id_ in ids:
        client.request("DELETE", f"/{'corpora' if what == 'corpus' else f'{what}s'}/{id_}")
        say(f"removed {what} {id_}")


def schedules(
    run: Annotated[
        int | None, Option(min=1, metavar="ID", help="Start one more run of this one, now.")
    ] = None,
    limit: Most = 100,
    as_json: options.Json = False,
) -> None:
    """List the service's schedules, or run one."""
    client = connect()
    if run:
        runs = client.items("/campaigns", schedule=run) if sys.stdin and sys.stdin.isatty() else ()
        if going := next((each["id"] for each in runs if not each["finished_at"]), None):
            confirm(
                f"Campaign {going} of this schedule is still going. Start a second?", abort=True, err=True
            )
        campaign = client.request("POST", f"/schedules/{run}/run").json()
        print_json(campaign) if as_json else print(f"{client.url}/campaigns/{campaign['id']}")
    else:
        columns = ("id", "enabled", "cron", "timezone", "next_run_at", "name", "remark")
        _show(client.items("/schedules"), columns, limit, as_json)
