"""A compiler that copies a module, with the bugs that a file names: planted_compiler.py BUGS INPUT OUTPUT."""

import hashlib
import os
import struct
import sys
import time

bugs_file, source, target = sys.argv[1:]
with open(bugs_file) as stream:  # noqa: PTH123
    bugs = stream.read().split()
with open(source, "rb") as stream:  # noqa: PTH123
    data = stream.read()
words, at, code = struct.unpack(f"<{len(data) // 4}I", data), 5, []
while at < len(words):
    code.append((words[at] & 0xFFFF, words[at + 1 : at + (words[at] >> 16)]))
    at += words[at] >> 16


def has(opcode, holds=lambda operands: True):
    return any(found == opcode and holds(operands) for found, operands in code)


def replace_constant(old, new):
    global data
    data = data.replace(struct.pack("<f", old), struct.pack("<f", new))


weights = has(250, lambda operands: len(operands) == 5)
labels = sum(opcode == 248 for opcode, _ in code)
no_contraction = has(71, lambda operands: operands[1] == 42)
relaxed = has(71, lambda operands: operands[1] == 0)
copies_memory = has(63)
carries = has(149) or has(150) or has(151) or has(152)
hints_selection = has(247, lambda operands: operands[1])
dont_inline = has(54, lambda operands: operands[2] & 2)
hints_loop = has(246, lambda operands: operands[2])

if weights and ("weights" in bugs or ("weights-in-large-modules" in bugs and labels > 20)):
    print(
        f"mycc: /src/{os.getpid()}/branches.c:12: weigh: Assertion `<b>weights</b> == NULL' failed.",
        flush=True,
    )
    os.abort()
if "copies" in bugs and no_contraction and copies_memory:
    print(f"LLVM ERROR: cannot fuse across copy %{len(code)}", flush=True)
    os.abort()
if "inline" in bugs and dont_inline and hints_loop:
    sys.exit(f"error: function {len(code)} has to be inlined")
if "relaxed" in bugs and relaxed:
    replace_constant(255, 200)
if "carry" in bugs and carries:
    replace_constant(255, 220)
if "flatten" in bugs and hints_selection and hints_loop:
    replace_constant(255, 240)
if "pixel" in bugs and weights:
    replace_constant(3.5, 4.5)
if "original" in bugs:
    replace_constant(255, 200)
if "hang" in bugs and weights:
    time.sleep(600)
if "slow" in bugs and weights:
    time.sleep(2.2)
if "flood" in bugs and weights:
    for _ in range(3000):
        sys.stdout.buffer.write(b"noise\0\xff" * 10_000 + b"\n")
    print("Assertion `quiet' failed", flush=True)
    os.abort()
if "flaky" in bugs and weights:
    with open(bugs_file + ".count", "ab", buffering=0) as stream:  # noqa: PTH123
        stream.write(b".")
        if stream.tell() % 3 == 1:
            print("Assertion `lucky' failed", flush=True)
            os.abort()
if "garbage" in bugs and weights:
    data = data[:-4]
if hashlib.sha256(data).hexdigest() in bugs:
    os.kill(os.getppid(), 9)
with open(target, "wb") as stream:  # noqa: PTH123
    stream.write(data)
