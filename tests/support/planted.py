"""A small shader, and a target with planted bugs to find with it."""

import json
import subprocess
import sys
from pathlib import Path

from tests.support.corpora import CHECKOUT

SOURCE = """#version 450
layout(location = 0) out vec4 color;
layout(binding = 0) uniform Inputs { int rounds; };

int mixed(int a, int b) {
    if (a > b) return a - b;
    return a + b * 2;
}

void main() {
    int total = 0;
    for (int n = 0; n < rounds; n++) {
        int kept = total;
        total = kept + mixed(int(gl_FragCoord.x), n);
    }
    float mark = gl_FragCoord.x == 3.5 && gl_FragCoord.y == 2.5 ? 100.0 : 0.0;
    color = vec4(vec3(float(total) + 40.0, mark, 90.0) / 255.0, 1.0);
}
"""
JOB = {"rounds": {"func": "glUniform1i", "args": [3]}, "$framebuffer": {"width": 8, "height": 8}}
#: Those that set the planted compiler's bugs off, and a few that do not.
PASSES = (
    *("adjust_branch_weights", "add_no_contraction_decorations", "add_copy_memories", "add_dead_blocks"),
    *("adjust_function_controls", "adjust_loop_controls", "adjust_selection_controls"),
    *("replace_adds_subs_muls_with_carrying_extended", "add_equation_instructions"),
)
FILES = {"small.frag": SOURCE.encode(), "small.json": json.dumps(JOB).encode()}
#: The fuzzer's settings with which every variant sets off the bug named weights.
WEIGHTS = {"passes": ["adjust_branch_weights", "split_blocks", "add_dead_blocks"], "max_transformations": 40}


def write_files(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return folder / next(iter(files))


def small_shader(folder):
    return write_files(folder, FILES)


def planted_config(folder, *bugs, script="planted_compiler.py"):
    (folder / "bugs").write_text(" ".join(bugs))
    compiler = Path(__file__).with_name(script)
    command = [sys.executable, "-IS", str(compiler), str(folder / "bugs"), "{input}", "{output}"]
    text = f'[targets.planted]\nkind = "command"\ncommand = {json.dumps(command)}\noutput = "spirv"\n'
    return write_files(folder, {"config.toml": text})


def command_line(*words):
    return [sys.executable, "-m", "cli", *map(str, words)]


def shadefuzz(*words, status=0, env=None, stdin=subprocess.DEVNULL):
    """Runs the command as a user would, and holds it to an exit status and to no traceback."""
    done = subprocess.run(
        command_line(*words), capture_output=True, text=True, cwd=CHECKOUT, env=env, stdin=stdin, check=False
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stdout + done.stderr
    return done
