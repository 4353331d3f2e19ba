"""`generate`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from cli import options
from cli.console import plain, print_json
from fuzzcore import InputError
from harness.system.config import load_config


def generate(
    seed: Annotated[int, Option(min=0, max=options.MAX_SEED, help="The same seed gives the same program.")],
    output: Annotated[Path, Option("-o", "--output", metavar="DIR")],
    count: Annotated[int, Option(min=1, help="How many programs, with seeds in a row.")] = 1,
    target: Annotated[
        str | None, Option(metavar="T", help="Use its features. By default, only those of Vulkan 1.1.")
    ] = None,
    config: options.ConfigFile = None,
    as_json: options.Json = False,
) -> None:
    """Write generated programs as Amber scripts that hold their own expectations."""
    from harness.bundles.amber_script import running_script
    from harness.targets.registry import Targets
    from harness.trials.generated import generate_and_judge

    if seed + count - 1 > options.MAX_SEED:
        raise InputError(f"the last seed would be over {options.MAX_SEED}", place="--count")
    with Targets(load_config(config)) as targets:
        features, tools = targets[target].features if target else None, targets.tools
    output.mkdir(parents=True, exist_ok=True)
    written = []
    for number in range(seed, seed + count):
        shader, expressions = generate_and_judge(number, features)
        path = output / f"generated-{number}.amber"
        path.write_text(running_script(tools, shader, with_expectations=True))
        written.append({"seed": number, "file": str(path), "expressions": expressions})
        if not as_json:
            print(plain(f"{path}: {expressions} expressions"))
    if as_json:
        print_json(written)
