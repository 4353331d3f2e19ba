"""Steps that read or write GLSL, with the real translator and compiler inside, and bugs to plant in them.

Each bug makes the constant 7 an 8, but for those that are named otherwise.
"""

import json

from tests.support.planted import write_files

_CROSS = 'spirv-cross --vulkan-semantics --version 460 "$1"'
_GLSLANG = 'glslangValidator -V -S comp text -o "$2"'
BUGS = {
    "": "cat",
    "wrong": r"sed 's/\b7u\b/8u/'",
    "garbage": r"sed 's/\b7u\b/seven/'",
    "crash": """awk '/7u/ { print "cc: cannot fold" > "/dev/stderr"; exit 134 } 1'""",
}
#: By name: what it reads, what it writes, and its script, in which BUG filters the text.
_STEPS = {
    "writer": ("spirv", "glsl", f'{_CROSS} | BUG > "$2"'),
    "tidier": ("glsl", "glsl", 'BUG < "$1" > "$2"'),
    "compiler": ("glsl", "spirv", f'BUG < "$1" > text && {_GLSLANG}'),
}
NAMES = tuple(_STEPS)


def command_table(name, script, reads, writes, more=""):
    command = json.dumps(["sh", "-c", script, name, "{input}", "{output}"])
    languages = f"input = '{reads}'\noutput = '{writes}'"
    return f"[targets.{name}]\nkind = 'command'\ncommand = {command}\n{languages}\n{more}\n"


def chain_config(folder, language="glsl", **bugs):
    """Its target is named chain. With another `language`, no other compiler is known to read the text."""
    text = f"[targets.chain]\nkind = 'chain'\ntargets = {list(NAMES)}\n"
    for name, (reads, writes, script) in _STEPS.items():
        languages = (language if own == "glsl" else own for own in (reads, writes))
        text += command_table(name, script.replace("BUG", BUGS[bugs.get(name, "")]), *languages)
    return write_files(folder, {"config.toml": text})
