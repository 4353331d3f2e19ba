"""The lawful compiler as a command. It prints the freedoms that it used."""

import argparse
from pathlib import Path

from fuzzcore import InputError
from tests.support.lawful import FREEDOMS, rewrite

parser = argparse.ArgumentParser(prog="python -m tests.support.lawful", description=__doc__)
parser.add_argument("seed", type=int)
parser.add_argument("input", type=Path)
parser.add_argument("output", type=Path)
parser.add_argument("--only", action="append", choices=FREEDOMS, metavar="FREEDOM", help="use just these")
arguments = parser.parse_args()
try:
    made, used = rewrite(arguments.input.read_bytes(), arguments.seed, arguments.only or FREEDOMS)
    arguments.output.write_bytes(made)
except (InputError, OSError) as error:
    parser.error(str(error))
for name, count in used.items():
    print(name, count)
