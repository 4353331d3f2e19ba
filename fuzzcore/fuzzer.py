"""Makes a variant from an original and a seed."""

import contextlib
import hashlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fuzzcore import catalogue
from fuzzcore.context import Context
from fuzzcore.facts.uniforms import UniformFact, digest
from fuzzcore.garbage import collected_afterwards
from fuzzcore.interpreter.float_controls import controls_of
from fuzzcore.log import Log
from fuzzcore.passes import LimitReachedError, Pass, PassRun
from fuzzcore.rng import Rng
from fuzzcore.settings import Settings
from fuzzcore.spirv.binary import write_module
from fuzzcore.spirv.enums import Capability
from fuzzcore.strategies import STRATEGIES, simple
from fuzzcore.transformation import Perform, Step, perform

#: A variant aims at a length in this range. The range grows with a limit above the default.
_USUAL_LENGTH = (200, 400)
#: The percentage of variants that aim at any length up to the limit.
_LONG_VARIANTS = 3
#: Each time that a pass runs, its share of steps is drawn from this range.
_SHARE = (4, 24)
_LAST_SHARE = (1, 8)
#: After this many passes in a row that add nothing, a strategy has run dry.
_PATIENCE = 48


class Variant(NamedTuple):
    spirv: bytes
    log: Log
    #: The steps that a replay left out, because their precondition failed.
    skipped: tuple[Step, ...] = ()


class FuzzerFaultError(Exception):
    """A bug of ours stopped the fuzzer. `log` ends with the step that failed, if it was in one."""

    def __init__(self, message: str, log: Log) -> None:
        super().__init__(message)
        self.log = log


@collected_afterwards
def fuzz(
    original: bytes,
    seed: int,
    settings: Settings | None = None,
    *,
    uniforms: Sequence[UniformFact] = (),
    donors: Iterable[bytes] = (),
    perform: Perform = perform,
) -> Variant:
    """The same arguments give the same variant in any process, whatever the order of the donors.

    The original and the donors have to be valid modules. With no other donor, the original is its own.
    """
    settings = settings or Settings()
    ctx = Context(original, uniforms)
    exact_floats = settings.exact_floats or bool(controls_of(ctx))  # They make special values count.
    run = PassRun(ctx, Rng(seed), sorted(set(donors) - {original}) or [original], exact_floats)
    run.perform = perform
    log = Log(
        original_sha256=hashlib.sha256(original).hexdigest(),
        uniforms_sha256=digest(uniforms),
        seed=seed,
        settings=settings.to_json(),
    )
    try:
        _Schedule(run, settings).run_all()
        return Variant(write_module(ctx.module), log.with_steps(run.steps))
    except Exception as error:
        failed = [Step(len(run.steps) + 1, run.current)] if run.current else []
        raise FuzzerFaultError(
            f"{type(error).__name__}: {error}", log.with_steps(run.steps + failed)
        ) from error


class _Schedule:
    """One variant's choice of passes, chances, strategy and length."""

    def __init__(self, run: PassRun, settings: Settings) -> None:
        self._run = run
        self._settings = settings
        rng = run.rng
        swarm = not (settings.passes or settings.all_passes)
        self._enabled = [
            found
            for name, found in catalogue.passes().items()
            if (rng.coin() if swarm else settings.all_passes or name in settings.passes)
            and name not in settings.without
        ]
        self._chances = {found.name: rng.between(*found.chance) for found in self._enabled}
        self._scale = max(1, settings.max_transformations // Settings.max_transformations)
        run.most_ids = run.ctx.module.bound + settings.max_new_ids
        run.allowed_extensions = frozenset(name for name in settings.capabilities if name.startswith("SPV_"))
        others = (name for name in settings.capabilities if name not in run.allowed_extensions)
        run.allowed_capabilities = frozenset(getattr(Capability, name) for name in others)

    def run_all(self) -> None:
        run, rng, limit = self._run, self._run.rng, self._settings.max_transformations
        repeated = {found.name: found for found in self._enabled if not found.last}
        last = [found for found in self._enabled if found.last]
        # The passes that run last get a tenth of the limit, unless they are all that there is.
        run.most_steps = limit - limit // 10 if last else limit
        low, high = (self._scale * length for length in _USUAL_LENGTH)
        length = rng.between(low, max(high, limit) if rng.percent(_LONG_VARIANTS) else high)
        strategy = STRATEGIES[self._settings.strategy or rng.choice(list(STRATEGIES))]
        with contextlib.suppress(LimitReachedError):
            # A loop of passes can run dry while other enabled passes still have work.
            for order in (strategy, simple) if repeated else ():
                self._repeat(order(repeated, rng), length)
        run.most_steps = limit
        with contextlib.suppress(LimitReachedError):
            for found in rng.shuffled(last):
                self._run_pass(found, _LAST_SHARE)

    def _repeat(self, order: Iterable[Pass], length: int) -> None:
        idle = 0
        for found in order:
            if len(self._run.steps) >= length or idle >= _PATIENCE:
                return
            idle = 0 if self._run_pass(found, _SHARE) else idle + 1

    def _run_pass(self, found: Pass, share: tuple[int, int]) -> bool:
        run, before = self._run, len(self._run.steps)
        run.chance = self._chances[found.name]
        run.quota = before + self._scale * run.rng.between(*share)
        found.propose(run)
        return len(run.steps) > before
