"""`spirv-opt` as a target."""

import bisect
import re

from fuzzcore.rng import Rng
from harness.model.declarations import has_local_size_id
from harness.model.shader import Shader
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
_RECIPES = {"-O", "-Os", "--legalize-hlsl"}
_FREEZE = ("--freeze-spec-const", "--fold-spec-const-op-composite")
#: The percentage of trials that use what people run. The rest draw a list of passes.
_COMMON_SHARE = 80


def _passes_of(option: str, help_text: str) -> Options:
    """Without those that have no flag of their own."""
    if option not in _RECIPES:
        return ()
    section = help_text.partition(f"\n  {option}\n")[2].partition("\n  -")[0]
    names = re.findall(r"^\s+(?:--)?([a-z][a-z0-9=-]+)$", section, re.M)
    return tuple(f"--{name}" for name in names if f"\n  --{name.partition('=')[0]}" in help_text)


class OptimiserTarget(ProgramTarget):
    kind = "spirv-opt"
    #: The passes of every trial. With none, each seed draws `-O`, `-Os` or a list.
    passes: Options = ()

    common_options = (("-O",), ("-Os",), ("--legalize-hlsl",), (*_FREEZE, "-O"))

    def options_for(self, seed: int, shader: Shader | None = None) -> Options:
        if self.passes or not seed:
            return self.passes or ("-O",)
        rng = Rng(seed + 1)
        if not rng.percent(_COMMON_SHARE):
            return tuple(
                f"--{name}" for _ in range(rng.between(3, 16)) for name in rng.choice(_PASSES).split()
            )
        recipe = rng.choice(("-O", "-O", "-Os", "--legalize-hlsl"))
        # Freezing gives a constant its default, which changes a shader that sets it to something else.
        is_specialised = shader and any(stage.specialization for run in shader.runs for stage in run.stages)
        return (*_FREEZE, recipe) if rng.percent(30) and not is_specialised else (recipe,)

    def passes_in(self, options: Options) -> Options:
        """With `-O` and its like as the passes that the program's own help lists for them."""
        if _RECIPES.isdisjoint(options):
            return options
        with scratch_folder() as scratch:
            process.run(["sh", "-c", '"$0" --help > help', self.program], scratch, 10, self._whole_env)
            text = (scratch / "help").read_text(errors="replace")
        return tuple(name for option in options for name in _passes_of(option, text) or (option,))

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
