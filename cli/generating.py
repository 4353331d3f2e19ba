"""`generate`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from cli import options
from cli.console import plain, print_json
from fuzzcore import InputError
from fuzzcore.generator.policy import policy_for
from harness.system.config import load_config

_BEYOND_AMBER = ("image.arrayed", "image.cube", "image.cube_array", "image.levels", "stage.mesh")


def generate(
    seed: Annotated[int, Option(min=0, max=options.MAX_SEED, help="The same seed gives the same program.")],
    output: Annotated[Path, Option("-o", "--output", metavar="DIR")],
    count: Annotated[int, Option(min=1, help="How many programs, with seeds in a row.")] = 1,
    target: Annotated[
        str | None, Option(metavar="T", help="Use what works on it. By default, only what Vulkan 1.1 has.")
    ] = None,
    avoid: options.Avoid = None,
    favour: options.Favour = None,
    config: options.ConfigFile = None,
    as_json: options.Json = False,
) -> None:
    """Write generated programs as Amber scripts that hold their own expectations."""
    from cli.progress import surveyed
    from harness.bundles.amber_script import running_script
    from harness.targets.registry import Targets
    from harness.trials.generated import generate_and_judge
    from harness.trials.survey import policy_of

    if seed + count - 1 > options.MAX_SEED:
        raise InputError(f"the last seed would be over {options.MAX_SEED}", place="--count")
    if beyond := next((name for name in favour or () if name in _BEYOND_AMBER), None):
        raise InputError(f"an Amber script cannot have {beyond}, though a hunt can", place="--favour")
    wishes = options.wishes_of([*(avoid or ()), *_BEYOND_AMBER], favour)
    with Targets(load_config(config)) as targets:
        tools, policy = targets.tools, policy_for(wishes=wishes)
        if target:
            policy = policy_of(targets[target], surveyed(targets[target], tools), wishes)
    if len(policy.favoured) < len(wishes.favour):
        lacker = target or "a device with only Vulkan 1.1, which is what no --target stands for,"
        raise InputError(f"{lacker} lacks every feature that one of these matches", place="--favour")
    output.mkdir(parents=True, exist_ok=True)
    written = []
    for number in range(seed, seed + count):
        shader, expressions, values = generate_and_judge(number, policy)
        path = output / f"generated-{number}.amber"
        path.write_text(running_script(tools, shader, with_expectations=True))
        counts = {"expressions": expressions, "values": values, "features": shader.features}
        written.append({"seed": number, "file": str(path)} | counts)
        if not as_json:
            print(plain(f"{path}: {expressions} expressions, {values} values"))
    if as_json:
        print_json(written)
