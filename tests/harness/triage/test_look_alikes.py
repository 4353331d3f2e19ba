"""A known bug hides no other, however alike they look, and takes its own hits."""

import pytest

from harness.bundles.bundle import read_bundle
from harness.readers.inputs import read_shader
from harness.system.config import Tools
from harness.trials.sources import Original
from tests.support import in_process
from tests.support.hunting import hunted
from tests.support.look_alikes import FAMILIES, install, is_test_of, pair_of
from tests.support.planted import write_files


@pytest.mark.parametrize("family", FAMILIES)
def test_with_the_first_bug_known_only_the_second_is_reported(tmp_path, family):
    in_process.install()
    pair = pair_of(family, FAMILIES.index(family))
    write_files(tmp_path, pair.files())
    corpus = [Original(name, read_shader(tmp_path / name, Tools())) for name in pair.files()]

    def bundles(name, bugs, known=()):
        config = write_files(tmp_path, {"c.toml": install(tmp_path, "planted", *bugs)})
        report = hunted(
            tmp_path / name, config, trials=pair.trials, fuzzer=pair.fuzzer, corpus=corpus, known=known
        )
        assert {finding["status"] for finding in report["findings"]} == {"confirmed"}
        assert sum(known["hits"] for known in report["known"]) >= bool(known)
        return [tmp_path / name / "out" / finding["bundle"] for finding in report["findings"]]

    known = {str(path): read_bundle(path) for path in bundles("first", [pair.first])}
    new = bundles("second", [pair.first, pair.second], known)
    assert any(is_test_of(bundle, pair.second, pair.first, tmp_path) for bundle in new)
