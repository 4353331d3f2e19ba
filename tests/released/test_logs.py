"""Logs of checked code replay to the same bytes, whatever becomes of the generator's tables."""

import hashlib
import tarfile
from pathlib import Path

from fuzzcore import Log, replay


def test_logs_with_checked_expressions_replay_to_the_bytes_that_they_did():
    with tarfile.open(Path(__file__).parent / "0.2.0" / "logs.tar.xz") as archive:
        files = {member.name: archive.extractfile(member).read() for member in archive}
    checked = 0
    for name in (name for name in files if name.endswith(".jsonl")):
        original, _seed, sha256, _ = name.split(".")
        variant = replay(files[f"{original}.spv"], Log.from_bytes(files[name]))
        assert (variant.skipped, hashlib.sha256(variant.spirv).hexdigest()) == ((), sha256), name
        checked += variant.log.kinds.count("add_checked_expression")
    assert checked == 398
