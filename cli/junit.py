"""JUnit files."""

from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from cli.console import plain


def write_campaign(
    path: Path,
    campaign: dict[str, Any],
    findings: list[dict[str, Any]],
    failing: set[int],
    problems: list[str],
    url: str,
) -> None:
    """A test for each target, each finding and each problem."""
    suite = ElementTree.Element("testsuite", name=plain(campaign["name"]))
    for target in campaign["targets"]:
        case = ElementTree.SubElement(suite, "testcase", classname=target, name="the campaign finishes")
        if campaign["state"] != "finished":
            ElementTree.SubElement(case, "error", message=plain(f"{campaign['state']} {campaign['error']}"))
        counts = campaign["outcomes"].get(target, {})
        ElementTree.SubElement(case, "system-out").text = ", ".join(
            f"{n} {outcome}" for outcome, n in counts.items()
        )
    for problem in problems:
        case = ElementTree.SubElement(suite, "testcase", classname="shadefuzz", name=plain(problem))
        ElementTree.SubElement(case, "error", message=plain(problem))
    for finding in findings:
        name = plain(f"{finding['kind']}: {finding['signature']}")
        case = ElementTree.SubElement(suite, "testcase", classname=finding["target"], name=name)
        verdict = ElementTree.SubElement(case, "failure" if finding["id"] in failing else "skipped")
        message = f"{finding['status']}, {finding['state']}: {finding['reason']}"
        if finding["is_in_baseline"]:
            message = f"known: it fails in the same way on the baseline {campaign['baseline']}"
        verdict.set("message", plain(message))
        group = f"\ngroup {finding['group']}: {finding['group_reason']}" if finding["group_reason"] else ""
        verdict.text = plain(f"{url}/findings/{finding['id']}{group}")
    _write(path, suite)


def write_bundles(path: Path, rows: list[dict[str, str]]) -> None:
    suite = ElementTree.Element("testsuite", name="shadefuzz repro")
    for row in rows:
        case = ElementTree.SubElement(
            suite, "testcase", classname=plain(row["target"]), name=plain(row["bundle"])
        )
        if row["result"] != "passes":
            ElementTree.SubElement(
                case, "failure" if row["result"] == "fails" else "error", message=plain(row["reason"])
            )
    _write(path, suite)


def _write(path: Path, suite: ElementTree.Element) -> None:
    totals = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
    suite.attrib |= {name: str(len(suite.findall(path))) for name, path in totals.items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    ElementTree.ElementTree(suite).write(path, encoding="utf-8", xml_declaration=True)
