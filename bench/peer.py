"""Runs a spirv-fuzz binary that the user has built."""

import contextlib
import json
import re
import resource
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from harness.model.shader import Code


class PeerVariant(NamedTuple):
    spirv: bytes
    #: Each transformation, as its bytes in the protobuf message.
    steps: list[bytes]
    kinds: list[str]


def cpu_seconds() -> float:
    """Of this process, and of its children that have ended."""
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


class Peer:
    def __init__(self, program: Path, donors: Sequence[bytes], folder: Path) -> None:
        self._program, self._folder = program.resolve(), folder
        for n, donor in enumerate(donors):
            (folder / f"donor{n}.spv").write_bytes(donor)
        (folder / "donors.txt").write_text("".join(f"donor{n}.spv\n" for n in range(len(donors))))

    def fuzz(self, code: Code, seed: int, seconds: float = 60) -> PeerVariant | None:
        """None if it fails, or does not finish."""
        spirv = self._run(code, seconds, "--donors=donors.txt", f"--seed={seed % 2**32}")
        if spirv is None:
            return None
        named = json.loads((self._folder / "out.transformations_json").read_bytes()).get("transformation", [])
        kinds = [re.sub("[A-Z]", lambda m: f"_{m[0].lower()}", next(iter(step))) for step in named]
        return PeerVariant(spirv, list(_fields((self._folder / "out.transformations").read_bytes())), kinds)

    def replay(self, code: Code, steps: Sequence[bytes]) -> bytes | None:
        (self._folder / "some.transformations").write_bytes(b"".join(steps))
        return self._run(code, 60, "--replay=some.transformations")

    def _run(self, code: Code, seconds: float, *words: str) -> bytes | None:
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
        with contextlib.suppress(subprocess.SubprocessError):
            command = [str(self._program), "in.spv", "-o", "out.spv", *words]
            subprocess.run(command, cwd=self._folder, timeout=seconds, capture_output=True, check=True)
            return (self._folder / "out.spv").read_bytes()
        return None


def _fields(message: bytes) -> Iterator[bytes]:
    """Of a message with one repeated field: each is a tag byte, a length in base 128, and the bytes."""
    start = 0
    while start < len(message):
        last = next(n for n in range(start + 1, len(message)) if message[n] < 0x80)
        stop = last + 1 + sum((byte & 0x7F) << 7 * n for n, byte in enumerate(message[start + 1 : last + 1]))
        yield message[start:stop]
        start = stop
