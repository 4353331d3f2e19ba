import io
import tarfile
import zipfile

import pytest

from fuzzcore import InputError
from harness.model import limits
from harness.readers.corpus import Reading, read_corpus
from harness.system.config import Tools
from tests.support.planted import FILES, write_files

MIXED = {f"{folder}/{name}": data for folder in ("a", "b é") for name, data in FILES.items()}
MIXED |= {"README.md": b"hello", "__MACOSX/a/._small.frag": b"\0\5", "bad.spv": b"nonsense"}


def as_zip(path, files):
    with zipfile.ZipFile(path / "corpus.ZIP", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return path / "corpus.ZIP"


def as_tar(path, files):
    with tarfile.open(path / "corpus.tar.gz", "w:gz") as archive:
        for name, data in files.items():
            info = tarfile.TarInfo(name)
            if data is None:
                info.type, info.linkname = tarfile.SYMTYPE, "../outside.frag"
            info.size = len(data or b"")
            archive.addfile(info, io.BytesIO(data))
    return path / "corpus.tar.gz"


def as_folder(path, files):
    write_files(path, files)
    return path


def summary(path):
    return {
        entry.name: "shader" if entry.shader else entry.refusal or entry.remark
        for entry in read_corpus(path, Reading(Tools()))
    }


@pytest.mark.parametrize("pack", [as_zip, as_tar, as_folder])
def test_keeps_the_good_files_and_says_what_became_of_each(tmp_path, pack):
    assert summary(pack(tmp_path, MIXED)) == {
        "README.md": "not a shader",
        "__MACOSX": "it is hidden, or left by a system; rename it to have it read",
        "a/small.frag": "shader",
        "a/small.json": "part of a/small.frag",
        "b é/small.frag": "shader",
        "b é/small.json": "part of b é/small.frag",
        "bad.spv": "byte 0: not a SPIR-V module: the magic number is wrong",
    }


@pytest.mark.parametrize("pack", [as_zip, as_tar])
def test_no_entry_leaves_the_upload(tmp_path, pack):
    names = ["../up.frag", str(tmp_path / "absolute.frag"), "a\\..\\..\\windows.frag"]
    assert summary(pack(tmp_path, dict.fromkeys(names, b"x"))) == dict.fromkeys(
        names, "its path leads outside the upload"
    )
    assert len(list(tmp_path.iterdir())) == 1


def test_a_link_is_not_followed(tmp_path):
    assert "a link" in summary(as_tar(tmp_path, {"link.frag": None}))["link.frag"]


@pytest.mark.parametrize("pack", [as_zip, as_tar])
@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [("UNPACKED_BYTES", 50_000, "after unpacking"), ("FILE_COUNT", 3, "number of files")],
)
def test_stops_at_a_limit(tmp_path, monkeypatch, pack, limit, value, cause):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match=f"{cause} .* over the limit"):
        summary(pack(tmp_path, {f"{n}.txt": bytes(20_000) for n in range(5)}))


def test_a_file_that_is_too_large_is_refused_alone(tmp_path):
    found = summary(as_zip(tmp_path, {"huge.spv": bytes(limits.FILE_BYTES + 1)} | FILES))
    assert (found["huge.spv"], found["small.frag"]) == ("the file is over the limit of 32 MiB", "shader")


def test_a_damaged_archive_is_named(tmp_path):
    path = as_zip(tmp_path, FILES)
    path.write_bytes(path.read_bytes()[:60])
    assert summary(path)["corpus.ZIP"].startswith("the archive is damaged")
