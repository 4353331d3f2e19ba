"""The images that a module gets when its files give none."""

import functools
import math
import re

from harness.model import elements
from harness.model.result import UnsupportedError
from harness.model.shader import Buffer
from harness.readers.pipelines.guesses import Guess
from harness.readers.reflection import Image, number_kind

_SIDE = 16
#: A storage image has room for a workgroup. The larger a texel, the surer it is which one is sampled.
_STORAGE_SIDE, _SAMPLED_SIDE = 32, 4
#: How many different texels a guessed texture has. It is prime, so that neighbours differ along every axis.
_PALETTE = 13
_DEFAULT_FORMAT = "R8G8B8A8_UNORM"
_KINDS = {"": "UNORM", "f": "SFLOAT", "i": "SINT", "ui": "UINT", "Snorm": "SNORM"}


def texture_for(image: Image, kind: str) -> Buffer:
    format_ = _format(image)
    element = elements.texel(format_)
    if "TEXEL" in kind:
        return Buffer(bytes(1024 * element.stride), element, format_)
    if format_ == _DEFAULT_FORMAT and image.view in ("2D", "3D") and not image.is_multisampled:
        extent = (256, 256, 1) if image.view == "2D" else (_SIDE, _SIDE, _SIDE)
        return Buffer(_pattern(*extent), element, format_, extent, image.view)
    height = 1 if image.view.startswith("1D") else _SIDE
    depth = 6 if image.view.startswith("CUBE") else _SIDE if image.view == "3D" else 1
    data = bytes(_SIDE * height * depth * element.stride)
    return Buffer(
        data, element, format_, (_SIDE, height, depth), image.view, samples=4 if image.is_multisampled else 1
    )


def guessed_texture(image: Image, kind: str, guess: Guess) -> Buffer:
    """Small, and of 32-bit floats where the module leaves that open, so that a texel is read exactly."""
    format_ = _format(image).replace(_DEFAULT_FORMAT, "R32G32B32A32_SFLOAT", image.format == "Unknown")
    element, side = elements.texel(format_), _STORAGE_SIDE if kind.startswith("STORAGE") else _SAMPLED_SIDE
    layers = {"3D": _SAMPLED_SIDE, "CUBE": 6, "CUBE_ARRAY": 12}.get(
        image.view, 4 if "ARRAY" in image.view else 1
    )
    extent = (side, 1 if image.view.startswith("1D") else side, layers)
    if "TEXEL" in kind:
        extent = (1024, 1, 1)
    palette = [
        elements.pack_color(element, "RGBAD", [guess.texel(element.fields[0].kind) for _ in range(5)])
        for _ in range(1 if guess.has_plain_textures else _PALETTE)
    ]
    data = b"".join(palette[n % len(palette)] for n in range(math.prod(extent)))
    return Buffer(data, element, format_, None if "TEXEL" in kind else extent, image.view)


@functools.cache
def _pattern(width: int, height: int, depth: int) -> bytes:
    """In two dimensions, GraphicsFuzz's default texture."""
    step = 256 // width
    return bytes(
        channel
        for z in range(0, depth * step, step)
        for y in range(0, height * step, step)
        for x in range(0, 256, step)
        for channel in (x, x ^ y ^ z, y, 255)
    )


def _format(image: Image) -> str:
    if image.format == "Unknown":
        if image.is_depth:
            return "D32_SFLOAT"
        return (
            _DEFAULT_FORMAT if image.sampled_type.is_float else f"R8G8B8A8_{number_kind(image.sampled_type)}"
        )
    found = re.fullmatch(r"(R|Rg|Rgba)(8|16|32|64)(|f|i|ui|Snorm)", image.format)
    if found is None:
        raise UnsupportedError(f"the runner cannot make an image of format {image.format}")
    return elements.vector_format(_KINDS[found[3]], int(found[2]), len(found[1]))
