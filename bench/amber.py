"""Runs the public Amber scripts on the software drivers, and says what became of each."""

import argparse
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from fuzzcore import InputError
from harness.model.shader import Shader
from harness.readers.inputs import read_shader
from harness.system.config import Tools
from harness.targets.drivers import software_drivers
from tests.support import corpora

_OTHER_STAGES = re.compile(r"^\s*(SHADER |\[)(geometry|tessellation)", re.M)


def read(path: Path) -> Shader | InputError:
    try:
        return read_shader(path, Tools(), corpora.PUBLIC)
    except InputError as error:
        return error


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.amber", description=__doc__)
    parser.add_argument("sets", nargs="*", default=["amber-cts", "amber-cases"])
    paths = corpora.paths_of(parser.parse_args().sets)
    drivers, tally = list(software_drivers()), Counter[str]()
    with ThreadPoolExecutor(2) as pool:
        for path, shader in zip(paths, pool.map(read, paths), strict=True):
            if isinstance(shader, InputError):
                verdict, causes = "refused", [f"{shader.place}: {shader.cause}"]
            else:
                verdict, causes = "unsupported by both drivers", []
                for driver in drivers:
                    result = driver.run(shader, 60)
                    if result.status == "ok" and bool(result.failed) == ("expect_fail" in path.name):
                        verdict = "as expected"
                        break
                    causes.append(f"{driver.name}: {result.status} {result.message or result.failed[:1]}")
                    verdict = verdict if result.status == "unsupported" else "not as expected"
            if verdict != "as expected":
                print(f"{verdict}: {'/'.join(path.parts[-2:])}: {'; '.join(causes)[:400]}", flush=True)
            has_others = _OTHER_STAGES.search(path.read_text(errors="replace"))
            tally[verdict + (" (with geometry or tessellation)" if has_others else "")] += 1
    for verdict, count in sorted(tally.items()):
        print(count, verdict)


if __name__ == "__main__":
    main()
