"""VkScript's commands that set a field of the pipeline, by Vulkan's own names."""

from fuzzcore import InputError
from harness.readers.amber.tokens import Tokens

_SWITCHES = (
    *(
        "primitiveRestartEnable",
        "depthClampEnable",
        "rasterizerDiscardEnable",
        "depthBiasEnable",
        "logicOpEnable",
    ),
    *("blendEnable", "depthTestEnable", "depthWriteEnable", "depthBoundsTestEnable", "stencilTestEnable"),
)
_NUMBERS = (
    "depthBiasConstantFactor",
    "depthBiasClamp",
    "depthBiasSlopeFactor",
    "lineWidth",
    "minDepthBounds",
    "maxDepthBounds",
)
_FACES = ("front", "back")
_REFERENCES = tuple(f"{face}.{name}" for face in _FACES for name in ("reference", "compareMask", "writeMask"))
_PREFIXES = {
    "topology": "PRIMITIVE_TOPOLOGY",
    "polygonMode": "POLYGON_MODE",
    "logicOp": "LOGIC_OP",
    "frontFace": "FRONT_FACE",
    "depthCompareOp": "COMPARE_OP",
    **{f"{part}BlendOp": "BLEND_OP" for part in ("color", "alpha")},
    **{f"{side}{part}BlendFactor": "BLEND_FACTOR" for side in ("src", "dst") for part in ("Color", "Alpha")},
    **{f"{face}.compareOp": "COMPARE_OP" for face in _FACES},
    **{f"{face}.{name}Op": "STENCIL_OP" for face in _FACES for name in ("fail", "pass", "depthFail")},
}
_MASKS = {
    "cullMode": {
        f"VK_CULL_MODE_{name}": n
        for n, name in enumerate(("NONE", "FRONT_BIT", "BACK_BIT", "FRONT_AND_BACK"))
    },
    "colorWriteMask": {f"VK_COLOR_COMPONENT_{channel}_BIT": 1 << n for n, channel in enumerate("RGBA")},
}
STATE_COMMANDS = (*_SWITCHES, *_NUMBERS, *_REFERENCES, *_PREFIXES, *_MASKS)


def read_state(command: str, tokens: Tokens) -> bool | int | float | str:
    if command in _SWITCHES:
        return tokens.one_of("setting", ("true", "false", "TRUE", "FALSE", "1", "0")).lower() in ("true", "1")
    if command in _NUMBERS:
        return tokens.finite()
    if command in _REFERENCES:
        return tokens.integer()
    if command in _MASKS and tokens.peek()[:1].isdigit():
        return tokens.integer(0, 0xF if command == "colorWriteMask" else 3)
    if command in _MASKS:
        mask = _MASKS[command][tokens.one_of("flag", _MASKS[command])]
        while tokens.accept("|"):
            mask |= _MASKS[command][tokens.one_of("flag", _MASKS[command])]
        return mask
    word = tokens.word("a value")
    if not word.startswith(f"VK_{_PREFIXES[command]}_"):
        raise InputError(f"expected a name that starts with VK_{_PREFIXES[command]}_, not {word!r:.40}")
    return word.removeprefix("VK_")
