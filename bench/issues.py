"""Follows the `issue.md` of each confirmed finding of a hunt, with nothing else, and sizes its tests.

The targets' programs have to be on the path. A driver's test runs in Amber if that is there too, and
otherwise in shadefuzz, for which SHADEFUZZ_CONFIG names any config file.
"""

import argparse
import json
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

from harness.culprits.probing import SHORT_TEST
from tests.support.issues import follow, has_failed, local_paths, numbers_in, values_in_title


def _outcome(text: str) -> tuple[str, str]:
    """With what there is to say of it."""
    if paths := local_paths(text):
        return "NAMES A PATH", paths[0]
    with tempfile.TemporaryDirectory() as folder:
        done = follow(text, Path(folder), os.environ)
    if done is None:
        return "needs its bundle", ""
    said = done.stdout + done.stderr
    if not has_failed(done):
        return "CANNOT TELL" if done.returncode else "PASSES", said
    if not set(values_in_title(text)) <= set(numbers_in(said)):
        return "PRINTS OTHER VALUES", said
    return "reproduces", ""


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.issues", description=__doc__)
    parser.add_argument("hunt", type=Path, help="its folder")
    folder, tally = parser.parse_args().hunt, Counter[str]()
    findings = [
        f for f in json.loads((folder / "report.json").read_text())["findings"] if f["status"] == "confirmed"
    ]
    for finding in findings:
        outcome, said = _outcome((folder / finding["bundle"] / "issue.md").read_text())
        tally[outcome] += 1
        if outcome != "reproduces":
            print(f"{outcome}: {finding['bundle']}\n  {said.strip()[-300:]}", flush=True)
    sizes = sorted(finding["instructions"] for finding in findings if finding["kind"] == "wrong_result")
    large = [size for size in sizes if size > SHORT_TEST]
    print(dict(tally))
    print(f"{len(large)} of {len(sizes)} proven results have over {SHORT_TEST} instructions: {large}")
    sys.exit(any(outcome.isupper() for outcome in tally))


if __name__ == "__main__":
    main()
