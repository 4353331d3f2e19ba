"""How large an input may be. Past a limit comes a refusal, before the memory is taken."""

from fuzzcore import InputError

MIB = 1 << 20

FILE_BYTES = 32 * MIB
UPLOAD_BYTES = 256 * MIB
UNPACKED_BYTES = 512 * MIB
#: The modules and buffers of all the shaders of a corpus, which a worker holds in memory.
CORPUS_BYTES = 2048 * MIB
FILE_COUNT = 20_000
#: A Fossilize archive with more is sampled.
PIPELINES = 1000
TYPE_NESTING = 64
INCLUDES = 1000
INCLUDE_NESTING = 32
#: All the buffers and images of one shader together.
BUFFER_BYTES = 256 * MIB
IMAGE_SIDE = 8192
WORKGROUPS = 1 << 24
#: Runs, clears and expectations of one script, with `REPEAT` written out.
COMMANDS = 100_000
DESCRIPTORS = 4096
#: For each of two stages of triage, which together have to fit in the time of one task.
MOST_TRIAGE_SECONDS = 600


def check(what: str, amount: int, limit: int) -> None:
    if amount > limit:
        raise InputError(f"{what} is {amount:,}, which is over the limit of {limit:,}")
