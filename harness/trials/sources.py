"""Where each trial's original comes from: the corpus, or the generator."""

import functools
import hashlib
from collections.abc import Sequence
from typing import NamedTuple

from harness.model.shader import Shader
from harness.trials.generated import generated_shader

#: The percentage of trials that are generated when the user gives no corpus.
USUAL_GENERATED = 50
_GENERATED_DONORS = 4


class Original(NamedTuple):
    #: Its path in the corpus, or `generated-SEED`.
    name: str
    shader: Shader


def trial_seed(campaign_seed: int, number: int) -> int:
    """Below 2**53, which is as far as a browser counts."""
    return int.from_bytes(hashlib.sha256(f"{campaign_seed}/{number}".encode()).digest()[:8], "little") >> 11


def generated_name(seed: int) -> str:
    return f"generated-{seed}"


class Originals:
    """`generated` percent of the trials, evenly spread, are generated. The rest take the corpus in turn."""

    def __init__(self, corpus: Sequence[Original], seed: int, generated: int = 0) -> None:
        self.corpus, self.seed, self.generated = corpus, seed, generated

    def turn_of(self, number: int) -> int | None:
        """How many trials before this one took a shader of the corpus. None if this one is generated."""
        before, including = (n * self.generated // 100 for n in (number, number + 1))
        return None if including > before else number - before

    @functools.cached_property
    def donors(self) -> list[bytes]:
        shaders = [original.shader for original in self.corpus]
        if self.generated:
            shaders += [generated_shader(trial_seed(self.seed, -1 - n)) for n in range(_GENERATED_DONORS)]
        return sorted({shader.codes[name].spirv for shader in shaders for name in shader.subjects})
