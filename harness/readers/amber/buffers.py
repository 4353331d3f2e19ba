"""AmberScript's declarations of data: `BUFFER`, `IMAGE`, `STRUCT` and `SAMPLER`."""

import io
import math
import re

from fuzzcore import InputError
from harness.model import elements, limits
from harness.model.elements import Number
from harness.model.shader import Buffer, Element, State
from harness.readers.amber.data_types import DataType, Member, amber_type, format_data, struct_of
from harness.readers.amber.script import Script
from harness.readers.amber.sources import Sources
from harness.readers.amber.tokens import Tokens
from harness.system.files import decode_text

COMPARE_OPS = (
    "never",
    "less",
    "equal",
    "less_or_equal",
    "greater",
    "not_equal",
    "greater_or_equal",
    "always",
)
_ADDRESS_MODES = (
    "repeat",
    "mirrored_repeat",
    "clamp_to_edge",
    "clamp_to_border",
    "mirror_clamp_to_edge",
    "mirrored_clamp_to_edge",
)
_BORDER_COLORS = tuple(
    f"{kind}_{color}"
    for kind in ("float", "int")
    for color in ("transparent_black", "opaque_black", "opaque_white")
)
_INITIALISERS = ("DATA", "FILL", "SERIES_FROM", "FILE")
_LONGEST_SERIES = 1 << 22


class Declarations:
    def __init__(self, tokens: Tokens, script: Script, sources: Sources) -> None:
        self._tokens, self._script, self._sources = tokens, script, sources
        self._structs: dict[str, DataType] = {}
        self.samplers: dict[str, State] = {}
        #: How the script writes each buffer's values, which is how `EXPECT` reads them.
        self.elements: dict[str, Element] = {}

    def struct(self) -> None:
        tokens = self._tokens
        name = tokens.word()
        stride = tokens.integer(1) if tokens.accept("STRIDE") else None
        members = []
        for word in tokens.block("STRUCT"):
            type_ = self._structs.get(word) or amber_type(word)
            if type_ is None or type_.is_array:
                raise InputError(f"a member of type {word!r:.40} is unknown or not supported")
            tokens.word()
            members.append(Member(type_, tokens.integer() if tokens.accept("OFFSET") else None))
            if tokens.peek() in ("ARRAY_STRIDE", "MATRIX_STRIDE"):
                raise InputError(f"{tokens.peek()} is not supported")
        self._structs[name] = struct_of(members, stride)

    def buffer(self) -> None:
        tokens, name = self._tokens, self._declare(is_image=False)
        if tokens.accept("WIDTH"):
            extent = (tokens.integer(1), tokens.integer_after("HEIGHT", 1), 1)
            self._initialise(name, math.prod(extent))
            self._script.as_image(name, extent)
        elif tokens.accept("SIZE"):
            self._initialise(name, tokens.integer(1))
        elif tokens.peek():
            self._initialise(name, None)

    def image(self) -> None:
        tokens, name = self._tokens, self._declare(is_image=True)
        view, sides = "2D", {"WIDTH": 0, "HEIGHT": 1, "DEPTH": 1}
        while tokens.peek() and tokens.peek() not in _INITIALISERS:
            word = tokens.one_of("word", (*sides, "DIM_1D", "DIM_2D", "DIM_3D", "MIP_LEVELS", "SAMPLES"))
            if word in sides:
                sides[word] = tokens.integer(1, limits.IMAGE_SIDE)
            elif word.startswith("DIM"):
                view = word[-2:]
            else:
                self._levels_or_samples(name, word)
        width, height, depth = sides.values()
        if not width or (depth > 1 and view != "3D") or (height > 1 and view == "1D"):
            raise InputError(f"these sides do not make a {view} image")
        self._script.update(name, view=view)
        if tokens.peek():
            self._initialise(name, width * height * depth)
        self._script.as_image(name, (width, height, depth))

    def sampler(self) -> None:
        tokens = self._tokens
        state = self.samplers[tokens.word()] = {"maxLod": 1.0}
        while word := tokens.peek() and tokens.word():
            if word in ("MAG_FILTER", "MIN_FILTER"):
                state[f"{word[:3].lower()}Filter"] = (
                    f"FILTER_{tokens.one_of('filter', ('nearest', 'linear')).upper()}"
                )
            elif re.fullmatch("ADDRESS_MODE_[UVW]", word):
                mode = (
                    tokens.one_of("address mode", _ADDRESS_MODES)
                    .upper()
                    .replace("MIRRORED_CLAMP", "MIRROR_CLAMP")
                )
                state[f"addressMode{word[-1]}"] = f"SAMPLER_ADDRESS_MODE_{mode}"
                if "MIRROR_" in mode:
                    self._script.needs.append("samplerMirrorClampToEdge")
            elif word == "BORDER_COLOR":
                state["borderColor"] = (
                    f"BORDER_COLOR_{tokens.one_of('border colour', _BORDER_COLORS).upper()}"
                )
            elif word in ("MIN_LOD", "MAX_LOD"):
                state[f"{word[:3].lower()}Lod"] = tokens.finite()
            elif word in ("NORMALIZED_COORDS", "UNNORMALIZED_COORDS"):
                state["unnormalizedCoordinates"] = word.startswith("UN")
            elif word == "COMPARE":
                state["compareEnable"] = tokens.switch()
            elif word == "COMPARE_OP":
                state["compareOp"] = f"COMPARE_OP_{tokens.one_of('comparison', COMPARE_OPS).upper()}"
            else:
                raise InputError(f"a sampler has no setting {word!r:.40}")
        if state.get("unnormalizedCoordinates"):
            state |= {"minLod": 0.0, "maxLod": 0.0}

    def _declare(self, is_image: bool) -> str:
        tokens = self._tokens
        name = tokens.word()
        if name in self._script.buffers:
            raise InputError(f"the buffer {name} is declared twice")
        is_format = tokens.one_of("word", ("DATA_TYPE", "FORMAT")) == "FORMAT"
        word = tokens.word("a type")
        std140 = tokens.peek() in ("STD140", "STD430") and tokens.word() == "STD140"
        type_ = None if is_format else self._structs.get(word) or amber_type(word)
        if type_ is None and not (is_format or word.isupper()):
            raise InputError(f"unknown data type {word!r:.40}")
        element = type_.element(std140) if type_ else format_data(word, padded=not (is_image or is_format))
        self.elements[name] = element
        format_ = type_.format if type_ else word
        self._script.buffers[name] = Buffer(b"", elements.texel(word) if is_format else element, format_)
        while tokens.peek() in ("MIP_LEVELS", "SAMPLES"):
            self._levels_or_samples(name, tokens.word())
        return name

    def _levels_or_samples(self, name: str, word: str) -> None:
        count = self._tokens.integer(1, 64 if word == "SAMPLES" else 14)
        if word == "SAMPLES" and count & (count - 1):
            raise InputError("the number of samples has to be a power of two")
        self._script.update(name, **{"samples" if word == "SAMPLES" else "levels": count})

    def _initialise(self, name: str, count: int | None) -> None:
        tokens, element = self._tokens, self.elements[name]
        how = tokens.one_of("initialiser", _INITIALISERS)
        if count is None and how in ("FILL", "SERIES_FROM"):
            raise InputError(f"{how} needs a SIZE")
        self._script.reserve((count or 0) * element.stride)
        if how == "FILL":
            data = elements.pack(element, [tokens.number()] * len(element.fields)) * (count or 0)
        elif how == "SERIES_FROM":
            data = self._series(element, count or 0)
        elif how == "DATA":
            data = self._pack(element, self._values_until_end())
        else:
            data = self._file(name, element)
        if count is not None and len(data) != count * element.stride:
            raise InputError(f"{name} needs {count} elements, and {len(data) / element.stride:g} are given")
        self._script.update(name, data=data)

    def _pack(self, element: Element, values: list[Number]) -> bytes:
        if len(values) % len(element.fields):
            raise InputError(f"{len(values)} values do not fill elements of {len(element.fields)}")
        self._script.reserve(len(values) // len(element.fields) * element.stride)
        return elements.pack(element, values)

    def _values_until_end(self) -> list[Number]:
        tokens = self._tokens
        values: list[Number] = []
        while not tokens.accept("END"):
            if tokens.peek():
                values += tokens.numbers()
            elif not tokens.next_line():
                raise InputError("DATA has no END")
        return values

    def _series(self, element: Element, count: int) -> bytes:
        start = self._tokens.number()
        self._tokens.expect("INC_BY")
        step = self._tokens.number()
        if len(element.fields) > 1:
            raise InputError("a series has to be of scalars")
        limits.check("the length of a series", count, _LONGEST_SERIES)
        return elements.pack(element, [start + n * step for n in range(count)])

    def _file(self, name: str, element: Element) -> bytes:
        tokens = self._tokens
        kind = tokens.word() if tokens.peek() in ("BINARY", "TEXT", "PNG") else "PNG"
        data = self._sources.file(tokens.word("a file's name"))
        if kind == "TEXT":
            inner, values = Tokens(decode_text(data)), []
            while inner.next_line():
                values += inner.numbers()
            return self._pack(element, values)
        if kind == "PNG":
            size, data = _read_png(data)
            if element.stride != 4:
                raise InputError("a PNG file needs a format of four bytes")
            self._script.update(name, extent=(*size, 1))
        self._script.reserve(len(data))
        return data


def _read_png(data: bytes) -> tuple[tuple[int, int], bytes]:
    from PIL import Image

    try:
        with Image.open(io.BytesIO(data), formats=["PNG"]) as picture:
            limits.check("the side of an image", max(picture.size), limits.IMAGE_SIDE)
            return picture.size, picture.convert("RGBA").tobytes()
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        raise InputError("the file is not a PNG image that can be read") from None
