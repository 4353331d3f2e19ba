"""Kills and restarts every part of the service during a campaign, and compares it with a calm one."""

import argparse

from harness.system.tools import scratch_folder
from tests.support.outages import run


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.faults", description=__doc__)
    parser.add_argument("--faults", type=int, default=24)
    parser.add_argument("--trials", type=int, default=1500)
    options = parser.parse_args()
    with scratch_folder() as scratch:
        struck, is_same = run(scratch, options.faults, options.trials)
    print(f"{struck.total()} faults: {dict(struck)}")
    print(f"each of {options.trials} trials recorded once, with the undisturbed run's variant: {is_same}")
    raise SystemExit(not is_same or struck.total() < options.faults)


if __name__ == "__main__":
    main()
