"""Images as PNG files."""

import io

import numpy as np
from PIL import Image

from harness.model import elements
from harness.model.shader import Buffer

_Pixels = np.ndarray[tuple[int, ...], np.dtype[np.uint8]]


def can_show(buffer: Buffer) -> bool:
    return buffer.extent is not None and buffer.samples == 1


def png(image: Buffer, data: bytes) -> bytes:
    """Of the first level and layer."""
    return _encode(_rgba(image, data))


def difference_png(image: Buffer, expected: bytes, wrong: list[int]) -> bytes:
    """The wrong pixels in red, on a faint copy of the right picture."""
    pixels = _rgba(image, expected)
    faint = (pixels[..., :3].mean(axis=2) // 4).astype(np.uint8)
    shown = np.stack([faint, faint, faint, np.full_like(faint, 255)], axis=2)
    flat = shown.reshape(-1, 4)
    flat[[n for n in wrong if n < len(flat)]] = (255, 40, 40, 255)
    return _encode(shown)


def _rgba(image: Buffer, data: bytes) -> _Pixels:
    assert image.extent
    width, height, _ = image.extent
    element = image.element
    texels = np.frombuffer(data, np.uint8, width * height * element.stride).reshape(-1, element.stride)
    pixels = np.zeros((width * height, 4), np.uint8)
    pixels[:, 3] = 255
    if all(field.bits == 8 and field.kind != "SNORM" and field.channel in "RGBA" for field in element.fields):
        for field in element.fields:
            pixels[:, "RGBA".index(field.channel)] = texels[:, field.offset // 8]
        return pixels.reshape(height, width, 4)
    distinct, places = np.unique(texels, axis=0, return_inverse=True)
    unit = 1 if element.fields[0].kind.endswith("INT") else 255
    colors = [elements.unpack_color(element, texel.tobytes()) for texel in distinct]
    values = [
        [unit * c.get(name, c.get("D", 0)) for name in "RGB"] + [unit * c.get("A", 255)] for c in colors
    ]
    palette = np.nan_to_num(np.array(values, np.float64)).clip(0, 255).round().astype(np.uint8)
    return palette[places.reshape(-1)].reshape(height, width, 4)


def _encode(pixels: _Pixels) -> bytes:
    stream = io.BytesIO()
    Image.fromarray(pixels).save(stream, "PNG")
    return stream.getvalue()
