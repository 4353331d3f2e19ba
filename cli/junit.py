"""A campaign as a JUnit file: a test for each target, each finding and each problem."""

from typing import Any
from xml.etree import ElementTree

from cli.console import plain


def junit_xml(
    campaign: dict[str, Any], findings: list[dict[str, Any]], failing: set[int], problems: list[str], url: str
) -> bytes:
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
        verdict.set("message", plain(f"{finding['status']}, {finding['state']}: {finding['reason']}"))
        verdict.text = plain(f"{url}/findings/{finding['id']}")
    totals = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
    suite.attrib |= {name: str(len(suite.findall(path))) for name, path in totals.items()}
    return bytes(ElementTree.tostring(suite, encoding="utf-8", xml_declaration=True))
