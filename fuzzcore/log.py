"""The log: a header, and the steps that turn an original into a variant, as JSON Lines."""

import dataclasses
import hashlib
import json
from collections.abc import Iterable, Mapping
from typing import Any

from fuzzcore import catalogue, codec
from fuzzcore.errors import InputError
from fuzzcore.facts.uniforms import UniformFact, digest
from fuzzcore.spirv.binary import MAX_BOUND
from fuzzcore.transformation import Step
from fuzzcore.version import VERSION

FORMAT = 2
_encode = json.JSONEncoder(check_circular=False).encode


@dataclasses.dataclass(frozen=True, kw_only=True)
class Log:
    #: In format 1, new declarations go between the first function and its `OpLine`.
    format: int = FORMAT
    original_sha256: str
    uniforms_sha256: str
    #: The seed, settings and version say where the steps came from. Replay does not need them.
    seed: int = 0
    settings: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    version: str = VERSION
    steps: tuple[Step, ...] = ()
    #: The facts themselves, in a log that has to replay on a module with no inputs beside it.
    uniforms: tuple[UniformFact, ...] = ()

    @property
    def kinds(self) -> list[str]:
        """The kind of each step, in order."""
        return [step.kind for step in self.steps]

    def with_steps(self, steps: Iterable[Step]) -> "Log":
        return dataclasses.replace(self, steps=tuple(steps))

    def check_belongs_to(self, original: bytes, uniforms: Iterable[UniformFact]) -> None:
        actual = hashlib.sha256(original).hexdigest()
        if actual != self.original_sha256:
            raise InputError(
                f"the log is for another module: it names SHA-256 {self.original_sha256[:12]}, "
                f"and the input has {actual[:12]}",
                place="line 1",
            )
        if digest(uniforms) != self.uniforms_sha256:
            raise InputError(
                "the log was made with other uniform values: is the input's .json or .facts file "
                "missing or changed?",
                place="line 1",
            )

    def to_bytes(self) -> bytes:
        # One call is much quicker than one for each line. A quote within a string is always escaped.
        lines = _encode(lines_of(self))[1:-1].replace('}, {"kind": ', '}\n{"kind": ')
        return f"{lines}\n".encode()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Log":
        try:
            text = data.decode(json.detect_encoding(data))
        except UnicodeDecodeError:
            raise InputError("not a log: it is not text") from None
        log: Log | None = None
        steps: list[Step] = []
        for number, line in enumerate(text.split("\n"), 1):
            if not line.strip():
                continue
            try:
                fields = _object(line)
                if log is None:
                    log = _header(fields)
                else:
                    steps.append(_step(fields, len(steps) + 1))
            except InputError as error:
                raise InputError(error.cause, place=f"line {number}") from None
        if log is None:
            raise InputError("not a log: it is empty")
        return log.with_steps(steps)


def lines_of(log: Log) -> list[dict[str, Any]]:
    """The header and then the steps, ready to be written as JSON."""
    header = {name: value for name, value in vars(log).items() if name != "steps"}
    if not log.uniforms:
        del header["uniforms"]
    return [header, *map(_step_line, log.steps)]


def _step_line(step: Step) -> dict[str, Any]:
    line = {"kind": step.kind, "step": step.number, **vars(step.transformation)}
    if step.fresh:
        line["fresh"] = step.fresh
    if step.fresh_by_key:
        line["fresh_by_key"] = step.fresh_by_key
    if step.inexact:
        line["inexact"] = True
    return line


def _whole_if_it_is(text: str) -> int | float:
    """Some tools write 1 as 1.0. No field of a step is a float."""
    return int(float(text)) if float(text).is_integer() else float(text)


def _object(line: str) -> dict[str, Any]:
    try:
        fields = json.loads(line, parse_float=_whole_if_it_is)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not JSON: {getattr(error, 'msg', error)}") from None
    if not isinstance(fields, dict):
        raise InputError("expected a JSON object")
    return fields


def _header(fields: dict[str, Any]) -> Log:
    if not {"format", "original_sha256", "uniforms_sha256"} <= fields.keys():
        raise InputError("not a log: the first line is not a log's header")
    if fields["format"] not in range(1, FORMAT + 1):
        raise InputError(
            f"the log has format {fields['format']!r}, and this version reads formats 1 to {FORMAT}"
        )
    settings = fields.get("settings")
    return Log(
        format=codec.decode(int, fields["format"]),
        original_sha256=codec.decode(str, fields["original_sha256"]),
        uniforms_sha256=codec.decode(str, fields["uniforms_sha256"]),
        seed=codec.decode(int, fields.get("seed", 0)),
        settings=settings if isinstance(settings, dict) else {},
        version=codec.decode(str, fields.get("version", "")),
        uniforms=codec.decode(tuple[UniformFact, ...], fields.get("uniforms", ())),
    )


def _step(fields: dict[str, Any], default_number: int) -> Step:
    kind = fields.pop("kind", None)
    if not isinstance(kind, str) or kind not in catalogue.transformations():
        raise InputError(f"unknown kind of transformation {kind!r}")
    number = codec.decode(int, fields.pop("step", default_number))
    fresh = codec.decode(tuple[int, ...], fields.pop("fresh", ()))
    by_key = fields.pop("fresh_by_key", {})
    if not isinstance(by_key, dict):
        raise InputError("field 'fresh_by_key': expected an object")
    by_key = {key: codec.decode(int, id_) for key, id_ in by_key.items()}
    if max((*fresh, *by_key.values()), default=0) >= MAX_BOUND:
        raise InputError(f"a fresh id is over the limit of {MAX_BOUND}")
    inexact = codec.decode(bool, fields.pop("inexact", False))
    return Step(
        number, codec.decode_record(catalogue.transformations()[kind], fields), fresh, by_key, inexact
    )
