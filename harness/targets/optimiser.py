"""`spirv-opt` as a target."""

import bisect
import re

from fuzzcore.rng import Rng
from harness.model.declarations import has_local_size_id
from harness.system import process
from harness.system.tools import ENVIRONMENTS, scratch_folder
from harness.system.validator import LAYOUT_OPTIONS
from harness.targets.base import Blame, FailsOn, Options
from harness.targets.program import INPUT, OUTPUT, ProgramTarget

#: Passes that keep a shader's meaning. Each entry has what must run just before it.
_PASSES = (
    *("ccp", "cfg-cleanup", "combine-access-chains", "convert-local-access-chains", "copy-propagate-arrays"),
    *("eliminate-dead-branches", "eliminate-dead-code-aggressive", "eliminate-dead-const"),
    *("eliminate-dead-functions", "eliminate-dead-inserts", "eliminate-dead-variables"),
    *("eliminate-local-multi-store", "eliminate-local-single-block", "eliminate-local-single-store"),
    *("fold-spec-const-op-composite", "if-conversion", "local-redundancy-elimination", "merge-blocks"),
    *("loop-invariant-code-motion", "loop-unroll", "loop-peeling", "loop-unswitch", "private-to-local"),
    *("reduce-load-size", "redundancy-elimination", "scalar-replacement", "simplify-instructions"),
    *("ssa-rewrite", "strength-reduction", "vector-dce", "wrap-opkill"),
    "eliminate-dead-branches merge-return",
    "wrap-opkill eliminate-dead-branches merge-return inline-entry-points-exhaustive",
)


class OptimiserTarget(ProgramTarget):
    kind = "spirv-opt"
    #: The passes of every trial. With none, each seed draws `-O`, `-Os` or a list.
    passes: Options = ()

    def options_for(self, seed: int) -> Options:
        if self.passes or not seed:
            return self.passes or ("-O",)
        rng = Rng(seed + 1)
        if rng.percent(40):
            return (rng.choice(("-O", "-O", "-Os")),)
        return tuple(f"--{name}" for _ in range(rng.between(3, 16)) for name in rng.choice(_PASSES).split())

    def passes_in(self, options: Options) -> Options:
        """With `-O` or `-Os` as the passes that the program's own help lists for it."""
        if options not in (("-O",), ("-Os",)):
            return options
        with scratch_folder() as scratch:
            process.run(["sh", "-c", '"$0" --help > help', self.program], scratch, 10, self.env)
            text = (scratch / "help").read_text(errors="replace")
        section = text.partition(f"\n  {options[0]}\n")[2].partition("\n  -")[0]
        return tuple(f"--{name}" for name in re.findall(r"^\s+(?:--)?([a-z][a-z0-9=-]+)$", section, re.M))

    def blame(self, spirv: bytes, seconds: float, options: Options, fails: FailsOn) -> Blame | None:
        passes = self.passes_in(options)
        if not passes or not fails(self, spirv, passes):
            return None
        count = bisect.bisect_left(range(len(passes)), True, 1, key=lambda n: fails(self, spirv, passes[:n]))
        return Blame(passes[count - 1], passes[:count])

    def command(self, spirv: bytes, options: Options) -> list[str]:
        return [self.program, *self._module_options(spirv), *options, INPUT, "-o", OUTPUT]

    def _module_options(self, spirv: bytes) -> list[str]:
        """It validates its input, by rules that a device's features would lift."""
        environment = ENVIRONMENTS[-1] if has_local_size_id(spirv) else ENVIRONMENTS[spirv[5]]
        return [f"--target-env={environment}", *LAYOUT_OPTIONS]

    def module_from(self, output: bytes, spirv: bytes, options: Options) -> bytes | None:
        return output
