"""The sets of shaders that tests and benchmarks name. The public ones are read in place."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from fuzzcore import InputError
from harness.model.shader import Shader
from harness.readers.inputs import read_shader
from harness.readers.kinds import SUFFIXES, suffix_of
from harness.system.config import Tools

CHECKOUT = Path(__file__).parents[2]
#: For a child process that runs this checkout.
ENVIRONMENT = os.environ | {"PYTHONPATH": str(CHECKOUT)}
PUBLIC = Path(os.environ.get("SHADEFUZZ_PUBLIC_CORPUS", CHECKOUT.parent / "shared" / "corpus"))
SETS = {
    "stable": (PUBLIC / "shader-jobs" / "320es", "stable_*"),
    # The other two compute jobs race between their workgroups, so that even the originals vary.
    "compute": (PUBLIC / "shader-jobs" / "compute", "comp-000[45]*"),
    "jobs": (PUBLIC / "shader-jobs", "*"),
    "apps": (PUBLIC / "app-spirv", "*"),
    "amber-cts": (PUBLIC / "amber-cts", "*"),
    "amber-cases": (PUBLIC / "amber-cases", "*"),
    "vkrunner": (PUBLIC / "vkrunner", "*"),
    "edge": (CHECKOUT / "tests" / "edge", "*"),
    "bundled": (CHECKOUT / "corpus", "*"),
}


def paths_of(names: list[str]) -> list[Path]:
    """Each name is a set, a folder or a file."""
    found: list[Path] = []
    for name in names:
        place, pattern = SETS.get(name, (Path(name), "*"))
        if not place.exists():
            raise SystemExit(
                f"{place} does not exist; docs/performance.md says where public shaders come from"
            )
        found += [place] if place.is_file() else sorted(place.rglob(pattern))
    return [path for path in dict.fromkeys(found) if suffix_of(path) in SUFFIXES]


def read_all(names: list[str], tools: Tools) -> dict[str, Shader]:
    """Says which files are refused, and leaves them out."""

    def read(path: Path) -> Shader | None:
        try:
            return read_shader(path, tools)
        except InputError as error:
            print(f"refused: {str(error)[:200]}")
            return None

    paths = paths_of(names)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        shaders = list(pool.map(read, paths))
    return {"/".join(path.parts[-3:]): shader for path, shader in zip(paths, shaders, strict=True) if shader}
