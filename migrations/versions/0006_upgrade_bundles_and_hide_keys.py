"""Write each bundle's `repro.sh` anew, take targets' keys out of what is stored, and thin campaigns again.

It has its own copy of the script and of the rule for what is hidden, since those may change.
"""

import hashlib
import io
import json
import re
import shlex
import zipfile
import zlib
from base64 import urlsafe_b64decode
from collections.abc import Collection
from itertools import takewhile
from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0006"
down_revision = "0005"

Fields = dict[str, Any]
#: The name and the value of each variable that is hidden.
Secrets = Collection[tuple[str, str]]

_HIDDEN = "<hidden>"
_SETTING = re.compile(
    r"(MESA|RADV|ACO|AMD|AMDGPU|RADEON|NIR|LP|LVP|GALLIUM|GALLIVM|ANV|INTEL|NVK|NAK|NOUVEAU|TU|IR3|FD|PAN|PANVK"
    r"|BIFROST|V3D|V3DV|AGX|ASAHI|HK|PVR|VN|DZN|ZINK|DRM_SHIM|SWIFTSHADER|MVK|__GL|__NV|WGPU|VK|SPIRV|LD|MALLOC"
    r"|LC)_\w+|(A|UB|T|M|L|HWA)SAN_(OPTIONS|SYMBOLIZER_PATH)|RUST_(BACKTRACE|LOG|MIN_STACK)"
    r"|GLIBC_TUNABLES|DRI_PRIME|NODEVICE_SELECT|LANG|PATH|PYTHONPATH"
)
_SECRET = re.compile("KEY|TOKEN|SECRET|PASSW|LICEN[CS]E|AUTH|CREDENTIAL", re.I)
#: The columns that may quote a target's output or its environment.
_TEXTS = {
    "findings": ("signature", "reason", "words"),
    "builds": ("version",),
    "checks": ("reason",),
    "events": ("text",),
    "lanes": ("outage",),
    "qualifications": ("reason",),
    "trials": ("message",),
    "work": ("error",),
}
_BLOB_USERS = (
    *("uploads.blob", "files.shader", "files.picture", "qualifications.shader", "qualifications.blob"),
    *("findings.bundle", "trials.shader", "trials.log"),
)
_START = """here=$(realpath -- "$(dirname -- "$0")")
module=$(realpath -- "${{1:-$here/{module}}}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp "$module" variant.spv || exit 125"""
_CHECK = """if cmp -s {made} "$here/{wrong}"; then
  echo "wrong result: it writes the module of {wrong}" >&2
  exit 1
elif cmp -s {made} "$module"; then
  exit 0
fi"""
_INTERPRET = """if command -v shadefuzz >/dev/null; then
  shadefuzz run "$here/reduced.shadefuzz" --spv {made} --target reference
  exit
fi"""
_CANNOT_TELL = """echo "cannot tell: it now writes another module, which shadefuzz repro can check" >&2
exit 125"""


def upgrade() -> None:
    op.execute("UPDATE campaigns SET is_thinned = false")
    secrets: set[tuple[str, str]] = set()
    for (key,) in _run("SELECT DISTINCT bundle FROM findings").all():
        secrets.update(_upgrade_bundle(key))
    for (id_,) in _run("SELECT id FROM work WHERE checkpoint IS NOT NULL").all():
        secrets.update(_upgrade_waiting_case(id_))
    if secrets:
        _mask_columns(secrets)
    _delete_unused_blobs()


def _run(statement: str, **values: Any) -> sa.CursorResult[*tuple[Any, ...]]:
    return op.get_bind().execute(sa.text(statement), values)


def _upgrade_bundle(key: bytes) -> Secrets:
    data = zlib.decompress(_run("SELECT data FROM blobs WHERE sha256 = :key", key=key).scalar_one())
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        old = {name: archive.read(name) for name in archive.namelist()}
    files, (version, case) = dict(old), json.loads(old["case.json"])
    if secrets := _hide_in_case(case):
        files["case.json"] = _dumped(version, case)
        for name in files.keys() & {"report.md", "output.txt", "message.txt"}:
            files[name] = _masked(files[name].decode(), secrets).encode()
        if case.get("config"):
            files["target.toml"] = case["config"].encode()
    if case.get("commands"):
        if case.get("test") and case.get("reduced_translated"):
            files.setdefault("reduced-translated.spv", urlsafe_b64decode(case["reduced_translated"] + "=="))
            files.setdefault("reduced.shadefuzz", _dumped(version, case["test"]))
        files["repro.sh"] = _script(case, files).encode()
    if files != old:
        _replace_bundle(key, _zipped(files))
    return secrets


def _upgrade_waiting_case(id_: int) -> Secrets:
    data = _run("SELECT checkpoint FROM work WHERE id = :id", id=id_).scalar_one()
    version, case = json.loads(zlib.decompress(data))
    if secrets := _hide_in_case(case):
        _run(
            "UPDATE work SET checkpoint = :data WHERE id = :id",
            id=id_,
            data=zlib.compress(_dumped(version, case)),
        )
    return secrets


def _hide_in_case(case: Fields) -> Secrets:
    """The first release has a target's variables only in its commands, and so has a chain for most parts."""
    secrets = [pair for pair in case.get("env", {}).items() if _is_secret(*pair)]
    for command in case.get("commands", ()):
        words = list(takewhile(lambda word: "=" in word, command[1:])) if command[0] == "env" else []
        own = {word: (word.partition("=")[0], word.partition("=")[2]) for word in words}
        if hidden := [word for word, pair in own.items() if _is_secret(*pair)]:
            secrets += [own[word] for word in hidden]
            kept = [word for word in words if word not in hidden]
            command[: 1 + len(words)] = ["env", *kept] if kept else []
    if not secrets:
        return []
    case["env"] = case.get("env", {}) | {name: _HIDDEN for name, _ in secrets}
    for name, value in secrets if case.get("config") else ():
        line = f"env.{_toml(name)} = "
        case["config"] = case["config"].replace(
            f"\n{line}{_toml(value)}\n", f"\n# Fill in your own value: {line}{_toml(_HIDDEN)}\n"
        )
    inner = case.get("case", case)
    for fields, names in (
        (case, {"version", "reason", "second_opinions"}),
        (inner["qualification"], {"reason"}),
        (inner["failure"], {"message", "output", "signature"}),
    ):
        fields.update({name: _masked(fields[name], secrets) for name in names & fields.keys()})
    return secrets


def _is_secret(name: str, value: str) -> bool:
    is_setting = (
        _SETTING.fullmatch(name) and not _SECRET.search(name) and not re.search(r"://[^/\s]*@", value)
    )
    return not is_setting and value != _HIDDEN


def _toml(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def _masked(value: Any, secrets: Secrets) -> Any:
    """Of a text, or of all the texts in a JSON value."""
    if isinstance(value, dict):
        return {key: _masked(part, secrets) for key, part in value.items()}
    if isinstance(value, list):
        return [_masked(part, secrets) for part in value]
    if not isinstance(value, str):
        return value
    replacements = {}
    for name, secret in secrets:
        word, placeholder = shlex.quote(f"{name}={secret}"), shlex.quote(f"{name}={_HIDDEN}")
        for spelling in (word, " ".join(word.split())):
            replacements[rf"(?<![^\s`]){re.escape(spelling)}(?![^\s`])"] = placeholder
        for line in map(str.strip, secret.splitlines()):
            if len(line) >= (4 if _SECRET.search(name) else 16):
                replacements[re.escape(line)] = f"${{{name}}}"
            elif len(line) >= 6:
                replacements[rf"(?<!\w){re.escape(line)}(?!\w)"] = f"${{{name}}}"
    patterns = sorted(replacements, key=len, reverse=True)
    any_of = "|".join(f"({pattern})" for pattern in patterns)
    return re.sub(any_of, lambda found: replacements[patterns[(found.lastindex or 0) - 1]], value)


def _mask_columns(secrets: Secrets) -> None:
    """`words` is in lower case. What people wrote in events stays as they wrote it."""
    parts = [
        line.strip().lower() for _, value in secrets for line in value.splitlines() if len(line.strip()) > 3
    ]
    parts += [f"{name}=".lower() for name, _ in secrets]
    lowered = [(name.lower(), word.lower()) for name, value in secrets for word in value.split()]
    for table, columns in _TEXTS.items():
        for column in columns:
            has_one = (
                f"EXISTS (SELECT FROM unnest(CAST(:parts AS text[])) p WHERE strpos(lower({column}), p) > 0)"
            )
            ours = " AND author = ''" if table == "events" else ""
            rows = _run(
                f"SELECT CAST(ctid AS text), {column} FROM {table} WHERE {has_one}{ours}", parts=parts
            )
            for row, text in rows.all():
                new = _masked(text, lowered if column == "words" and lowered else secrets)
                _run(f"UPDATE {table} SET {column} = :new WHERE ctid = CAST(:row AS tid)", new=new, row=row)
    change = sa.text("UPDATE findings SET fingerprints = :new WHERE id = :id")
    change = change.bindparams(sa.bindparam("new", type_=JSONB))
    for id_, fingerprints in _run("SELECT id, fingerprints FROM findings").all():
        new = [[basis, _masked(value, secrets)] for basis, value in fingerprints]
        op.get_bind().execute(change, {"id": id_, "new": new})


def _script(case: Fields, files: Collection[str]) -> str:
    kind = case.get("case", case)["failure"]["kind"]
    lines = ["#!/bin/sh", "# Fails while the bug is there. Give it another module to try that one.", "set -e"]
    for name in (name for name, value in case.get("env", {}).items() if value == _HIDDEN):
        message = shlex.quote(f"cannot tell: set {name}, whose value is not in this bundle")
        lines.append(
            f"printenv -- {shlex.quote(name)} >/dev/null || {{ printf '%s\\n' {message} >&2; exit 125; }}"
        )
    lines.append(_START.format(module="reduced.spv" if "reduced.spv" in files else "variant.spv"))
    lines += [("timeout 60 " if kind == "hang" else "") + shlex.join(command) for command in case["commands"]]
    if kind == "wrong_result":
        wrong = "reduced-translated.spv" if "reduced-translated.spv" in files else "translated.spv"
        checks = (
            [_CHECK, _INTERPRET, _CANNOT_TELL] if "reduced.shadefuzz" in files else [_CHECK, _CANNOT_TELL]
        )
        lines += [check.format(made=shlex.quote(case["commands"][-1][-1]), wrong=wrong) for check in checks]
    return "\n".join(lines) + "\n"


def _dumped(version: int, fields: Fields) -> bytes:
    return json.dumps([version, fields], separators=(",", ":")).encode()


def _zipped(files: dict[str, bytes]) -> bytes:
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, data in files.items():
            info = zipfile.ZipInfo(name)
            info.external_attr = (0o100755 if name.endswith(".sh") else 0o100644) << 16
            archive.writestr(info, data, zipfile.ZIP_DEFLATED)
    return stream.getvalue()


def _replace_bundle(old: bytes, data: bytes) -> None:
    new = hashlib.sha256(data).digest()
    _run(
        "INSERT INTO blobs (sha256, data) VALUES (:new, :data) ON CONFLICT DO NOTHING",
        new=new,
        data=zlib.compress(data, 3),
    )
    _run("UPDATE findings SET bundle = :new WHERE bundle = :old", new=new, old=old)


def _delete_unused_blobs() -> None:
    """The old bundles, and those that a smaller reproducer had replaced."""
    unused = (
        f"NOT EXISTS (SELECT FROM {user.partition('.')[0]} WHERE {user} = blobs.sha256)"
        for user in _BLOB_USERS
    )
    _run(f"DELETE FROM blobs WHERE {' AND '.join(unused)}")
