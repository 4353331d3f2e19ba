"""The lawful compiler as a tool, and in front of each software driver."""

from pathlib import Path

from tests.support import in_process, lawful

TOOL, DRIVERS = "lawful", ("lavapipe", "swiftshader")


def write_config(folder: Path, seed: int, freedoms: list[str], more: Path | None) -> Path:
    (tally := folder / "tally").mkdir(exist_ok=True)
    text = in_process.target_config(TOOL, lawful.compile_module, seed, tally, *freedoms)
    for driver in DRIVERS:
        text += f'[targets.{TOOL}-{driver}]\nkind = "chain"\ntargets = ["{TOOL}", "{driver}"]\n'
    (config := folder / "config.toml").write_text(text + (more.read_text() if more else ""))
    return config
