import contextlib
import hashlib
import json
import lzma
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fuzzcore import InputError, Log, Settings, UniformFact, catalogue, fuzz, replay
from tests.support.modules import own_shader


@pytest.fixture(scope="module")
def made():
    code = own_shader("carpet.frag").code
    return code, fuzz(
        code.spirv, 1, Settings(max_transformations=60, all_passes=True), uniforms=code.uniforms
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_reads_a_log_as_windows_saves_it(made, encoding):
    log = made[1].log
    assert Log.from_bytes(log.to_bytes().decode().replace("\n", "\r\n").encode(encoding)) == log


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"kind": "split_blok"}', "unknown kind"),
        ('{"kind": "split_block"', "not JSON"),
        ('{"kind": "split_block"}', "before"),
    ],
)
def test_a_bad_step_is_named_with_its_line(made, line, cause):
    with pytest.raises(InputError, match=f"line 2: .*{cause}"):
        Log.from_bytes(made[1].log.with_steps([]).to_bytes() + line.encode())


def test_refuses_another_module_and_other_uniforms(made):
    code, variant = made
    with pytest.raises(InputError, match="for another module"):
        replay(variant.spirv, variant.log, uniforms=code.uniforms)
    with pytest.raises(InputError, match="other uniform values"):
        replay(code.spirv, variant.log)


@given(st.data())
def test_an_edited_log_is_refused_or_replayed(made, data):
    code, variant = made
    lines = [json.loads(line) for line in variant.log.to_bytes().splitlines()]
    step = data.draw(st.sampled_from(lines[1:]))
    step[data.draw(st.sampled_from(sorted(step)))] = data.draw(
        st.integers(-1, 400) | st.lists(st.integers(0, 400), max_size=3) | st.text(max_size=3)
    )
    with contextlib.suppress(InputError):
        again = replay(
            code.spirv, Log.from_bytes("\n".join(map(json.dumps, lines)).encode()), uniforms=code.uniforms
        )
        assert len(again.log.steps) + len(again.skipped) == len(variant.log.steps)


def test_logs_of_format_1_replay_to_the_bytes_that_they_always_did():
    """Users have logs like these, so the file only ever gains lines: a few for each new kind."""
    kinds = set()
    for line in lzma.decompress((Path(__file__).parent / "logs-format-1.jsonl.xz").read_bytes()).splitlines():
        saved = json.loads(line)
        uniforms = [
            UniformFact(slot and tuple(slot), tuple(path), tuple(words))
            for slot, path, words in saved["uniforms"]
        ]
        variant = replay(
            bytes.fromhex(saved["original"]), Log.from_bytes(saved["log"].encode()), uniforms=uniforms
        )
        assert (hashlib.sha256(variant.spirv).hexdigest(), variant.skipped) == (saved["variant_sha256"], ())
        kinds.update(variant.log.kinds)
    assert len(kinds) == 111
    assert kinds <= set(catalogue.transformations())
