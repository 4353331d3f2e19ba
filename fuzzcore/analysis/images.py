"""The one rule of `objections` that the reducer asks about."""

from fuzzcore.analysis.objections import STRAY_IMAGE, broken_rule


def has_stray_image(spirv: bytes) -> bool:
    return broken_rule(spirv) == STRAY_IMAGE
