"""Follows an issue's text, as someone would who has nothing else."""

import re
import subprocess

_BLOCK = r"(?ms)^(?:Save this as `([\w.]+)`|This script fails [\w ]+):\n\n(`{3,})\w*\n(.*?)\n\2$"
_NUMBER = r"-?\d+(?:\.\d+)?(?:e[+-]?\d+)?|-?inf|nan"
_LOCAL_PATH = re.compile(r"(?<![\w./*])/(?!dev/null)[\w.-]+/[\w./-]+")


def follow(text, folder, env):
    """Saves its files in the folder, and runs its script there. None if it has no script."""
    folder.mkdir(parents=True, exist_ok=True)
    for found in re.finditer(_BLOCK, text):
        (folder / (found[1] or "script.sh")).write_text(f"{found[3]}\n")
    if not (folder / "script.sh").exists():
        return None
    return subprocess.run(
        ["sh", "script.sh"], cwd=folder, env=env, capture_output=True, text=True, check=False
    )


def has_failed(done):
    """The other statuses are those of a script that could not tell, or could not start a program."""
    return done is not None and done.returncode not in (0, 125, 126, 127)


def numbers_in(text):
    """A boolean is stored as 0 or 1."""
    text = re.sub(r"\bfalse\b", "0", re.sub(r"\btrue\b", "1", text))
    return [repr(float(word)) for word in re.findall(rf"(?<![\w.-])(?:{_NUMBER})(?!\w)", text)]


def values_in_title(text):
    found = re.search(r"`.*(?:gives|store of) (.*?)(?:, (?:in|under) .*)?`$", text.partition("\n")[0])
    return numbers_in(found[1]) if found else []


def local_paths(text):
    return _LOCAL_PATH.findall(text)
