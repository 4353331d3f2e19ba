"""The options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from fuzzcore import InputError, Settings
from fuzzcore.generator.policy import Wishes
from harness.model.limits import MOST_TRIAGE_SECONDS

MAX_SEED = 2**53 - 1

ConfigFile = Annotated[
    Path | None,
    Option(
        "--config",
        "--mesa",
        envvar="SHADEFUZZ_CONFIG",
        metavar="PATH",
        help="A TOML file of targets and tools, or a folder in which Mesa was built.",
    ),
]
Json = Annotated[bool, Option("--json", help="Print one JSON value.")]
Seed = Annotated[int, Option(min=0, max=MAX_SEED, help="The same seed gives the same variants.")]
TargetNames = Annotated[list[str], Option("--target", metavar="T", help="Give it again for more targets.")]
Trials = Annotated[int | None, Option(min=1, help="How many variants to try on each target.")]
Time = Annotated[float | None, Option("--time", min=1, metavar="SECONDS", help="How long to fuzz.")]
TriageSeconds = Annotated[
    float | None,
    Option(
        "--triage-time",
        min=1,
        max=MOST_TRIAGE_SECONDS,
        metavar="SECONDS",
        help="The most time to shrink one failure, and again to reduce it. "
        "By default 90, or less in a short run.",
    ),
]
Passes = Annotated[str, Option(metavar="A,B", help="Use just these passes.")]
AllPasses = Annotated[bool, Option("--all-passes", help="Use every pass in every variant.")]
Strategy = Annotated[str | None, Option(help="simple, random or looped. By default each variant draws one.")]
MaxTransformations = Annotated[int, Option(min=0, help="The most steps in a variant.")]
ExactFloats = Annotated[bool, Option("--exact-floats", help="Only steps that cannot change a float's value.")]
Without = Annotated[str, Option(metavar="A,B", help="Never use these passes.")]
Capabilities = Annotated[
    str | None,
    Option(
        metavar="A,B", help="Those that a variant may gain. By default the target's, or none with no target."
    ),
]
Generated = Annotated[
    int | None,
    Option(
        min=0,
        max=100,
        metavar="PERCENT",
        help="Of the trials, start from a generated program. By default 0 with a corpus, and 50 without.",
    ),
]
Avoid = Annotated[
    list[str] | None,
    Option(
        metavar="NAME",
        help="Leave a feature out. It may be a pattern, such as 'subgroup.*'. Give it again for more.",
    ),
]
Favour = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="Draw a feature often. `shadefuzz list features` shows them."),
]
Baseline = Annotated[
    str,
    Option(metavar="T", help="A finding that fails in the same way on this target is known, and not new."),
]
Feedback = Annotated[
    bool,
    Option(
        "--feedback/--no-feedback", help="Shift passes and shaders toward what is new, and off known bugs."
    ),
]


def names_in(*words: str) -> list[str]:
    """Each word may hold several, with commas between them."""
    return list(dict.fromkeys(name.strip() for word in words for name in word.split(",") if name.strip()))


def wishes_of(avoid: list[str] | None, favour: list[str] | None) -> Wishes:
    return Wishes(tuple(names_in(*avoid or ())), tuple(names_in(*favour or ())))


def settings_of(
    passes: str,
    without: str,
    all_passes: bool,
    strategy: str | None,
    most: int,
    exact_floats: bool,
    capabilities: str | None,
) -> Settings:
    return Settings(
        passes=tuple(names_in(passes)),
        without=tuple(names_in(without)),
        all_passes=all_passes,
        strategy=strategy,
        max_transformations=most,
        exact_floats=exact_floats,
        capabilities=tuple(names_in(capabilities or "")),
    )


def fuzzer_fields(settings: Settings, capabilities: str | None) -> dict[str, Any]:
    """Without the capabilities, if they were not given: the targets then decide."""
    return {
        key: v for key, v in settings.to_json().items() if key != "capabilities" or capabilities is not None
    }


def check_budget(trials: int | None, seconds: float | None) -> None:
    if (trials is None) == (seconds is None):
        raise InputError("give either --time or --trials")
