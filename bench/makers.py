"""The fuzzers that benchmarks race: a checkout of shadefuzz, and a spirv-fuzz binary that the user has built.

Each works in a process of its own, and is charged that process's CPU time.
"""

import contextlib
import json
import pickle
import re
import resource
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from harness.model.shader import Code

TODAY = Path(__file__).parent.parent


class Made(NamedTuple):
    spirv: bytes
    kinds: list[str]
    seconds: float
    #: Only shadefuzz gives one that can be replayed here.
    log: bytes = b""


class Maker(Protocol):
    def fuzz(self, code: Code, seed: int) -> Made | None:
        """None if it fails, or does not finish."""

    def overhead(self, code: Code) -> float:
        """The seconds that it takes to make no step: to start, to read and parse, and to write."""


def children_seconds() -> float:
    """The CPU time of those that have ended."""
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


class Checkout:
    def __init__(self, process: subprocess.Popen[bytes], settings: dict[str, object]) -> None:
        self._process, self._settings = process, settings

    def fuzz(self, code: Code, seed: int) -> Made | None:
        return self._ask(code, seed, self._settings)

    def overhead(self, code: Code) -> float:
        made = self._ask(code, 0, {"max_transformations": 0})
        assert made
        return made.seconds

    def _ask(self, code: Code, seed: int, settings: dict[str, object]) -> Made | None:
        assert self._process.stdin and self._process.stdout
        pickle.dump((code.spirv, [tuple(f) for f in code.uniforms], seed, settings), self._process.stdin)
        self._process.stdin.flush()
        answer = pickle.load(self._process.stdout)
        return Made(*answer) if answer else None


@contextlib.contextmanager
def checkout(folder: Path, donors: Sequence[bytes], **settings: object) -> Iterator[Checkout]:
    command = [sys.executable, "-I", str(Path(__file__).with_name("maker_process.py")), str(folder.resolve())]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdin
        pickle.dump(list(donors), process.stdin)
        yield Checkout(process, settings)


class Peer:
    def __init__(self, program: Path, donors: Sequence[bytes], folder: Path, timeout: float) -> None:
        self._program, self._folder, self._timeout = program.resolve(), folder, timeout
        for n, donor in enumerate(donors):
            (folder / f"donor{n}.spv").write_bytes(donor)
        (folder / "donors.txt").write_text("".join(f"donor{n}.spv\n" for n in range(len(donors))))
        (folder / "none.transformations").touch()

    def fuzz(self, code: Code, seed: int) -> Made | None:
        try:
            seconds = self._run(code, "--donors=donors.txt", f"--seed={seed % 2**32}")
        except subprocess.SubprocessError:
            return None
        named = json.loads((self._folder / "out.transformations_json").read_bytes()).get("transformation", [])
        kinds = [re.sub("[A-Z]", lambda m: f"_{m[0].lower()}", next(iter(step))) for step in named]
        return Made((self._folder / "out.spv").read_bytes(), kinds, seconds)

    def overhead(self, code: Code) -> float:
        return self._run(code, "--replay=none.transformations")

    def _run(self, code: Code, *words: str) -> float:
        facts = [
            {
                "constantUniformFact": {
                    "uniformBufferElementDescriptor": {
                        "descriptorSet": slot[0],
                        "binding": slot[1],
                        "index": path,
                    },
                    "constantWord": words_,
                }
            }
            for slot, path, words_ in code.uniforms
            if slot
        ]
        (self._folder / "in.facts").write_text(json.dumps({"fact": facts}))
        (self._folder / "in.spv").write_bytes(code.spirv)
        command, start = [str(self._program), "in.spv", "-o", "out.spv", *words], children_seconds()
        subprocess.run(command, cwd=self._folder, timeout=self._timeout, capture_output=True, check=True)
        return children_seconds() - start
