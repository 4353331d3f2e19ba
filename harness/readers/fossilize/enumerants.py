"""Vulkan's names for the numbers that an archive holds. Each tuple is in the order of the numbers."""

_SMALL = ("UNORM", "SNORM", "USCALED", "SSCALED", "UINT", "SINT")
_WIDE = ("UINT", "SINT", "SFLOAT")


def _vectors(bits: int) -> list[str]:
    return ["".join(f"{channel}{bits}" for channel in "RGBA"[:count]) for count in (1, 2, 3, 4)]


def _named(prefix: str, words: str) -> tuple[str, ...]:
    return tuple(f"{prefix}_{word}" for word in words.split())


def _factors(*operands: str) -> str:
    return " ".join(f"{operand} ONE_MINUS_{operand}" for operand in operands)


#: Up to the compressed ones.
FORMATS = (
    "",
    "R4G4_UNORM_PACK8",
    *(f"{c}_UNORM_PACK16" for c in ("R4G4B4A4", "B4G4R4A4", "R5G6B5", "B5G6R5")),
    *(f"{c}_UNORM_PACK16" for c in ("R5G5B5A1", "B5G5R5A1", "A1R5G5B5")),
    *(
        f"{channels}_{kind}"
        for channels in ("R8", "R8G8", "R8G8B8", "B8G8R8", "R8G8B8A8", "B8G8R8A8")
        for kind in (*_SMALL, "SRGB")
    ),
    *(f"A8B8G8R8_{kind}_PACK32" for kind in (*_SMALL, "SRGB")),
    *(f"{channels}_{kind}_PACK32" for channels in ("A2R10G10B10", "A2B10G10R10") for kind in _SMALL),
    *(f"{channels}_{kind}" for channels in _vectors(16) for kind in (*_SMALL, "SFLOAT")),
    *(f"{channels}_{kind}" for channels in _vectors(32) + _vectors(64) for kind in _WIDE),
    *("B10G11R11_UFLOAT_PACK32", "E5B9G9R9_UFLOAT_PACK32", "D16_UNORM", "X8_D24_UNORM_PACK32", "D32_SFLOAT"),
    *("S8_UINT", "D16_UNORM_S8_UINT", "D24_UNORM_S8_UINT", "D32_SFLOAT_S8_UINT"),
)
TOPOLOGIES = (
    *("POINT_LIST", "LINE_LIST", "LINE_STRIP", "TRIANGLE_LIST", "TRIANGLE_STRIP", "TRIANGLE_FAN"),
    *(f"{shape}_{order}_WITH_ADJACENCY" for shape in ("LINE", "TRIANGLE") for order in ("LIST", "STRIP")),
    "PATCH_LIST",
)
_COMPARE_OPS = _named(
    "COMPARE_OP", "NEVER LESS EQUAL LESS_OR_EQUAL GREATER NOT_EQUAL GREATER_OR_EQUAL ALWAYS"
)
_STENCIL_OPS = _named(
    "STENCIL_OP",
    "KEEP ZERO REPLACE INCREMENT_AND_CLAMP DECREMENT_AND_CLAMP INVERT INCREMENT_AND_WRAP DECREMENT_AND_WRAP",
)
_BLEND_FACTORS = _named(
    "BLEND_FACTOR",
    f"ZERO ONE {_factors('SRC_COLOR', 'DST_COLOR', 'SRC_ALPHA', 'DST_ALPHA')} "
    f"{_factors('CONSTANT_COLOR', 'CONSTANT_ALPHA')} SRC_ALPHA_SATURATE "
    f"{_factors('SRC1_COLOR', 'SRC1_ALPHA')}",
)
#: For each field of pipeline state that holds an enumerant.
OF_FIELD = {
    "polygonMode": _named("POLYGON_MODE", "FILL LINE POINT"),
    "frontFace": _named("FRONT_FACE", "COUNTER_CLOCKWISE CLOCKWISE"),
    "logicOp": _named(
        "LOGIC_OP",
        "CLEAR AND AND_REVERSE COPY AND_INVERTED NO_OP XOR OR NOR EQUIVALENT INVERT OR_REVERSE COPY_INVERTED "
        "OR_INVERTED NAND SET",
    ),
    **dict.fromkeys(("depthCompareOp", "compareOp"), _COMPARE_OPS),
    **dict.fromkeys(("failOp", "passOp", "depthFailOp"), _STENCIL_OPS),
    **dict.fromkeys(
        ("colorBlendOp", "alphaBlendOp"), _named("BLEND_OP", "ADD SUBTRACT REVERSE_SUBTRACT MIN MAX")
    ),
    **{f"{side}{part}BlendFactor": _BLEND_FACTORS for side in ("src", "dst") for part in ("Color", "Alpha")},
}
