"""`spirv-opt` as a step."""

import re
from collections.abc import Mapping

from fuzzcore.rng import Rng
from harness.model.declarations import has_local_size_id
from harness.model.shader import Shader
from harness.system import process
from harness.system.tools import ENVIRONMENTS, scratch_folder
from harness.system.validator import LAYOUT_OPTIONS
from harness.targets.base import Command, Options
from harness.targets.output_rules import OutputRules
from harness.targets.steps.program import ProgramStep
from harness.targets.steps.step import Call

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
    *("strip-debug", "strip-nonsemantic", "trim-capabilities", "compact-ids", "canonicalize-ids"),
    *("unify-const", "remove-duplicates", "remove-unused-interface-variables", "flatten-decorations"),
    *("eliminate-insert-extract", "fix-func-call-param", "spread-volatile-semantics", "workaround-1209"),
    *("replace-desc-array-access-using-var-index", "amd-ext-to-khr", "scalar-replacement=0"),
    *(f"ssa-rewrite {name}" for name in ("loop-unroll", "loop-peeling", "loop-fusion=8", "loop-fission=4")),
    *(f"ssa-rewrite loop-unroll-partial={factor}" for factor in (2, 3)),
    "eliminate-dead-branches merge-return",
    "wrap-opkill eliminate-dead-branches merge-return inline-entry-points-exhaustive",
)
_RECIPES = {"-O", "-Os", "--legalize-hlsl"}
_FREEZE = ("--freeze-spec-const", "--fold-spec-const-op-composite")
#: The percentage of trials that use what people run. The rest draw a list of passes.
_COMMON_SHARE = 80


def _is_offered(name: str, help_text: str) -> bool:
    return f"\n  --{name.partition('=')[0]}" in help_text


def _passes_of(option: str, help_text: str) -> Options:
    """Without those that have no flag of their own."""
    if option not in _RECIPES:
        return ()
    section = help_text.partition(f"\n  {option}\n")[2].partition("\n  -")[0]
    names = re.findall(r"^\s+(?:--)?([a-z][a-z0-9=-]+)$", section, re.M)
    return tuple(f"--{name}" for name in names if _is_offered(name, help_text))


class Optimiser(ProgramStep):
    writes = "spirv"
    rules = OutputRules(unsupported=r"^error: line \d+: Invalid capability operand: \d+")
    common_options = (("-O",), ("-Os",), ("--legalize-hlsl",), (*_FREEZE, "-O"))

    def __init__(self, name: str, program: str, passes: Options, env: Mapping[str, str]) -> None:
        """With no `passes`, each seed draws `-O`, `-Os` or a list."""
        super().__init__(name, (program,), (program, "--version"), env)
        self.passes = passes
        self._helps: dict[str, str] = {}

    @property
    def _help(self) -> str:
        """It says which passes this build has."""
        if (build := self.build.digest) not in self._helps:
            with scratch_folder() as scratch:
                process.run(["sh", "-c", '"$0" --help > help', self.program], scratch, 10, self._whole_env)
                self._helps = {build: (scratch / "help").read_text(errors="replace")}
        return self._helps[build]

    def options_for(self, seed: int, shader: Shader | None = None) -> Options:
        if self.passes or not seed:
            return self.passes or ("-O",)
        rng = Rng(seed + 1)
        if not rng.percent(_COMMON_SHARE):
            names, text = (rng.choice(_PASSES) for _ in range(rng.between(3, 16))), self._help
            return tuple(f"--{name}" for name in " ".join(names).split() if _is_offered(name, text)) or (
                "-O",
            )
        recipe = rng.choice(("-O", "-O", "-Os", "--legalize-hlsl"))
        # Freezing gives a constant its default, which changes a shader that sets it to something else.
        is_specialised = shader and any(stage.specialization for run in shader.runs for stage in run.stages)
        return (*_FREEZE, recipe) if rng.percent(30) and not is_specialised else (recipe,)

    def passes_in(self, options: Options) -> Options:
        """With `-O` and its like as the passes that the program's own help lists for them."""
        if _RECIPES.isdisjoint(options):
            return options
        text = self._help
        return tuple(name for option in options for name in _passes_of(option, text) or (option,))

    def _own_commands(self, call: Call) -> list[Command]:
        """It validates its input, by rules that a device's features would lift."""
        environment = ENVIRONMENTS[-1 if has_local_size_id(call.spirv) else call.spirv[5]]
        checks = (f"--target-env={environment}", *LAYOUT_OPTIONS)
        return [(self.program, *checks, *call.options, call.input, "-o", call.output)]
