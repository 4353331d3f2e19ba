"""A compiler that copies a module, with the bugs that a file names: planted_folds.py BUGS INPUT OUTPUT.

xor      BitwiseXor with a constant operand becomes BitwiseOr
common   the same, and the other way round; it spoils about a third of all generated programs
min      SMin of two constants becomes SMax
pair     Not of an ISub that has no other use becomes SNegate
compare  IEqual of an ISub becomes INotEqual, and the other way round
reverse  BitReverse becomes Not
fmax     FMax becomes FMin
loop     in a loop, IMul becomes IAdd
"""

import struct
import sys
from collections import Counter

bugs_file, source, target = sys.argv[1:]
with open(bugs_file) as stream:  # noqa: PTH123
    bugs = stream.read().split()
with open(source, "rb") as stream:  # noqa: PTH123
    data = stream.read()
words, at, code = list(struct.unpack(f"<{len(data) // 4}I", data)), 5, []
while at < len(words):
    code.append((at, words[at] & 0xFFFF, words[at + 1 : at + (words[at] >> 16)]))
    at += words[at] >> 16

EXT_INST, CONSTANT, CONSTANT_COMPOSITE, LOOP_MERGE, LABEL = 12, 43, 44, 246, 248
NEGATE, ADD, SUB, MUL, OR, XOR, NOT, REVERSE = 126, 128, 130, 132, 197, 198, 200, 204
EQUAL, NOT_EQUAL = 170, 171
FMIN, SMIN, FMAX, SMAX = 37, 39, 40, 42

constants = {operands[1] for _, opcode, operands in code if opcode in (CONSTANT, CONSTANT_COMPOSITE)}
differences = {operands[1] for _, opcode, operands in code if opcode == SUB}
# Of the instructions that compute, store or pass values. The others hold literals that look like ids.
mentions = Counter(word for _, op, operands in code if op in (57, 62) or op > 108 for word in operands)
open_loops = set()


def become(at, opcode):
    words[at] = words[at] & 0xFFFF0000 | opcode


for at, opcode, operands in code:
    if opcode == LOOP_MERGE:
        open_loops.add(operands[0])
    elif opcode == LABEL:
        open_loops.discard(operands[0])
    elif {"xor", "common"} & set(bugs) and opcode == XOR and constants & set(operands[2:]):
        become(at, OR)
    elif "common" in bugs and opcode == OR and constants & set(operands[2:]):
        become(at, XOR)
    elif "min" in bugs and opcode == EXT_INST and operands[3] == SMIN and constants >= set(operands[4:]):
        words[at + 4] = SMAX
    elif "fmax" in bugs and opcode == EXT_INST and operands[3] == FMAX:
        words[at + 4] = FMIN
    elif "pair" in bugs and opcode == NOT and operands[2] in differences and mentions[operands[2]] == 2:
        become(at, NEGATE)
    elif "compare" in bugs and opcode == EQUAL and operands[2] in differences:
        become(at, NOT_EQUAL)
    elif "compare" in bugs and opcode == NOT_EQUAL and operands[2] in differences:
        become(at, EQUAL)
    elif "reverse" in bugs and opcode == REVERSE:
        become(at, NOT)
    elif "loop" in bugs and opcode == MUL and open_loops:
        become(at, ADD)
with open(target, "wb") as stream:  # noqa: PTH123
    stream.write(struct.pack(f"<{len(words)}I", *words))
