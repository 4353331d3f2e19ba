"""`submit`, which starts a campaign in a service."""

import io
import time
import zipfile
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from cli import options
from cli.console import complain, plain, print_json, say, say_exercised
from cli.remote import connect, print_findings
from cli.statuses import exit_status
from fuzzcore import InputError, Settings
from harness.model import limits
from harness.model.words import counted
from harness.system.files import read_file

if TYPE_CHECKING:
    from cli.client import Client

_USUAL_TRIALS = 1000


def submit(
    target: options.TargetNames,
    corpus: Annotated[
        Path | None,
        Argument(
            metavar="[CORPUS]",
            help="A folder, an archive, a shader, or an uploaded corpus's name. By default the bundled one.",
        ),
    ] = None,
    generated: options.Generated = None,
    avoid: options.Avoid = None,
    favour: options.Favour = None,
    name: Annotated[str, Option(help="Of the corpus. By default the folder's.")] = "",
    seed: Annotated[int | None, Option(min=0, max=options.MAX_SEED, help="By default a random one.")] = None,
    seconds: options.Time = None,
    trials: options.Trials = None,
    triage_seconds: options.TriageSeconds = None,
    wait: Annotated[bool, Option("--wait", help="Until it ends, and exit as hunt does.")] = False,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Wait, and write a JUnit file.")] = None,
    ignore_known: Annotated[
        bool, Option("--ignore-known", help="Wait, and exit 1 only for what is new or back.")
    ] = False,
    baseline: options.Baseline = "",
    passes: options.Passes = "",
    without: options.Without = "",
    all_passes: options.AllPasses = False,
    strategy: options.Strategy = None,
    max_transformations: options.MaxTransformations = Settings.max_transformations,
    exact_floats: options.ExactFloats = False,
    capabilities: options.Capabilities = None,
    feedback: options.Feedback = False,
    as_json: options.Json = False,
) -> None:
    """Upload a corpus and start a campaign: of 1,000 trials, unless --time or --trials says otherwise."""
    trials = trials or (None if seconds else _USUAL_TRIALS)
    options.check_budget(trials, seconds)
    settings = options.settings_of(
        passes, without, all_passes, strategy, max_transformations, exact_floats, capabilities
    )
    wishes, client = options.wishes_of(avoid, favour), connect()
    body: dict[str, Any] = {
        "corpus": _uploaded(client, corpus, name) if corpus else None,
        "generated": generated,
        "avoid": wishes.avoid,
        "favour": wishes.favour,
        "targets": options.names_in(*target),
        "seed": seed,
    }
    body |= {
        "trials": trials,
        "seconds": seconds,
        "triage_seconds": triage_seconds,
        "fuzzer": options.fuzzer_fields(settings, capabilities),
        "feedback": feedback,
        "baseline": baseline,
    }
    campaign = client.request("POST", "/campaigns", json=body).json()
    link = f"{client.url}/campaigns/{campaign['id']}"
    if not (wait or junit or ignore_known):
        print_json(campaign | {"url": link}) if as_json else print(link)
        return
    say(link)
    campaign = _ended(client, campaign)
    found = list(client.items("/findings", campaign=campaign["id"]))
    found += (back := _back_without_a_hit(client, campaign, {finding["id"] for finding in found}))
    failing = {finding["id"] for finding in found if _counts(client, finding, campaign, ignore_known)}
    problems = campaign["problems"]
    if campaign["state"] != "finished":
        problems = [f"the campaign is {campaign['state']}. {campaign['error']}".strip(), *problems]
    if junit:
        from cli.junit import write_campaign

        write_campaign(junit, campaign, found, failing, problems, client.url)
    _say_what_was_exercised(campaign)
    known = [finding for finding in found if finding["is_in_baseline"]]
    for finding in known:
        say(f"known: {finding['target']}: {finding['signature']} (the baseline {campaign['baseline']})")
    if as_json:
        print_json(campaign | {"url": link, "findings": found})
    else:
        rows = [*client.items("/findings", campaign=campaign["id"], in_baseline=False, grouped=True), *back]
        print_findings(rows)
        count, groups = len(found) - len(known), len({row["group"] for row in rows})
        summary = _summary(campaign, count) + (f" in {counted(groups, 'group')}" if groups < count else "")
        print(plain(summary + (f", {len(known)} known" if known else "")))
    for problem in problems:
        complain(problem)
    raise typer.Exit(exit_status(bool(failing), problems))


def _say_what_was_exercised(campaign: dict[str, Any]) -> None:
    from harness.trials.survey import summary_of

    for name, surveys in campaign["surveys"].items():
        for survey in (survey for survey in surveys if survey["counts"]):
            say(f"{name}: {summary_of(survey['counts'])}")
    say_exercised(campaign["exercised"])
    for name, own in campaign["outlook"].items():
        if own["more_time"] != "unknown":
            say(f"{name}: will more time pay? {own['more_time'].capitalize()}. {own['reason']}")


def _uploaded(client: "Client", corpus: Path, name: str) -> int | str:
    from harness.readers.archives import is_archive
    from harness.readers.belonging import files_of
    from harness.readers.folders import LEADS_OUTSIDE, leads_outside, list_folder

    if not corpus.exists() and len(corpus.parts) == 1:
        return corpus.name
    if corpus.is_dir():
        files, passed_over = list_folder(corpus, stays_inside=True)
    else:
        files = files_of(corpus)
        outside = [
            file for file, path in files.items() if path != corpus and leads_outside(path, corpus.parent)
        ]
        passed_over = dict.fromkeys(outside, LEADS_OUTSIDE)
        files = {file: path for file, path in files.items() if file not in passed_over}
    for file, reason in passed_over.items():
        say(f"ignored: {file}: {reason}")
    if not files:
        raise InputError("the folder is empty", file=str(corpus))
    parts, stream = [], io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for file, path in files.items():
            data = read_file(path, limits.UPLOAD_BYTES)
            if is_archive(file):
                parts.append(("files", (file, data)))
            else:
                archive.writestr(file, data)
    parts.append(("files", ("upload.zip", stream.getvalue())))
    limits.check("the size of the upload", sum(len(data) for _, (_, data) in parts), limits.UPLOAD_BYTES)
    fields = {"name": name or corpus.resolve().name.partition(".")[0] or "corpus"}
    return int(client.request("POST", "/corpora", data=fields, files=parts).json()["id"])


def _ended(client: "Client", campaign: dict[str, Any]) -> dict[str, Any]:
    from cli.progress import progress

    said: set[str] = set()
    with progress() as update:
        while campaign["state"] not in ("finished", "cancelled", "failed"):
            time.sleep(1)
            campaign = client.get(f"/campaigns/{campaign['id']}")
            for warning in set(campaign["warnings"]) - said:
                say(warning)
                said.add(warning)
            surveys = ((name, s["progress"]) for name, own in campaign["surveys"].items() for s in own)
            shares = ", ".join(f"{name} {share:.0%}" for name, share in surveys if share < 1)
            surveying = f"; surveying each new build once: {shares}" if shares else ""
            update(campaign["progress"], _summary(campaign, campaign["findings"]) + surveying)
    for file in client.get(f"/corpora/{campaign['corpus_id']}")["files"]:
        if file["status"] == "refused":
            say(f"refused: {file['name']}: {file['reason']}")
    return campaign


def _counts(client: "Client", finding: dict[str, Any], campaign: dict[str, Any], ignore_known: bool) -> bool:
    """Whether the finding fails the run."""
    if finding["is_in_baseline"] or finding["state"] == "ignored":
        return False
    if not ignore_known or finding["first_campaign_id"] == campaign["id"]:
        return True
    return _is_back(client.get(f"/findings/{finding['id']}"), campaign)


def _is_back(finding: dict[str, Any], campaign: dict[str, Any]) -> bool:
    """Whether it returned during the campaign, or earlier and no person has changed its state since."""
    for event in reversed(finding["events"]):
        is_recent = datetime.fromisoformat(event["at"]) >= datetime.fromisoformat(campaign["created_at"])
        if event["kind"] == "returned":
            return True
        if event["author"] and event["kind"] != "note" and not is_recent:
            return False
    return False


def _back_without_a_hit(client: "Client", campaign: dict[str, Any], hit: set[int]) -> list[dict[str, Any]]:
    """The findings that are back on a live build of the campaign's targets, and that its trials missed."""
    workers = (worker for worker in client.items("/workers") if worker["alive"])
    live = {(target["name"], target["build"]) for worker in workers for target in worker["targets"]}
    found = []
    for target in campaign["targets"]:
        for finding in client.items("/findings", target=target, state="new"):
            if finding["id"] in hit or finding["appeared_at"] == finding["first_seen"]:
                continue
            detail = client.get(f"/findings/{finding['id']}")
            failing = {(target, c["build"]["digest"]) for c in detail["builds"] if c["answer"] == "fails"}
            if failing & live and _is_back(detail, campaign):
                found.append(finding)
    return found


def _summary(campaign: dict[str, Any], findings: int) -> str:
    return f"{campaign['state']}: {counted(campaign['trials_done'], 'trial')}, {counted(findings, 'finding')}"
