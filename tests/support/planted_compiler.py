"""A compiler that copies a module, with the bugs that a file names: planted_compiler.py BUGS INPUT OUTPUT."""

import hashlib
import os
import struct
import sys
import time


class AbortError(Exception):
    """It prints this, and aborts."""


def compiled(data, bugs_file):
    """It refuses a module with `sys.exit`."""
    with open(bugs_file) as stream:  # noqa: PTH123
        bugs = stream.read().split()
    words, at, code = struct.unpack(f"<{len(data) // 4}I", data), 5, []
    while at < len(words):
        code.append((words[at] & 0xFFFF, words[at + 1 : at + (words[at] >> 16)]))
        at += words[at] >> 16

    def has(opcode, holds=lambda operands: True):
        return any(found == opcode and holds(operands) for found, operands in code)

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
        raise AbortError(
            f"mycc: /src/{os.getpid()}/branches.c:12: weigh: Assertion `<b>weights</b> == NULL' failed."
        )
    if "copies" in bugs and no_contraction and copies_memory:
        raise AbortError(f"LLVM ERROR: cannot fuse across copy %{len(code)}")
    if "inline" in bugs and dont_inline and hints_loop:
        sys.exit(f"error: function {len(code)} has to be inlined")
    for bug, is_set_off, old, new in (
        ("relaxed", relaxed, 255, 200),
        ("carry", carries, 255, 220),
        ("flatten", hints_selection and hints_loop, 255, 240),
        ("pixel", weights, 3.5, 4.5),
        ("original", True, 255, 200),
    ):
        if bug in bugs and is_set_off:
            data = data.replace(struct.pack("<f", old), struct.pack("<f", new))
    if "hang" in bugs and weights:
        time.sleep(600)
    if "slow" in bugs and weights:
        time.sleep(2.2)
    if "flood" in bugs and weights:
        for _ in range(3000):
            sys.stdout.buffer.write(b"noise\0\xff" * 10_000 + b"\n")
        raise AbortError("mycc: flood.c:1: flood: Assertion `quiet' failed")
    if "flaky" in bugs and weights:
        own = hashlib.sha256(data).hexdigest() if "for-each-module" in bugs else ""
        with open(f"{bugs_file}.count{own}", "ab", buffering=0) as stream:  # noqa: PTH123
            stream.write(b".")
            if stream.tell() % 3 == 1:
                raise AbortError("Assertion `lucky' failed")
    if "garbage" in bugs and weights:
        data = data[:-4]
    if hashlib.sha256(data).hexdigest() in bugs:
        os.kill(os.getppid(), 9)
    return data


if __name__ == "__main__":
    bugs_file, source, target = sys.argv[1:]
    try:
        with open(source, "rb") as stream:  # noqa: PTH123
            made = compiled(stream.read(), bugs_file)
    except AbortError as error:
        print(error, flush=True)
        os.abort()
    with open(target, "wb") as stream:  # noqa: PTH123
        stream.write(made)
