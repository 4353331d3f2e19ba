"""The languages that a step reads and writes."""

from typing import Literal

Language = Literal["spirv", "glsl", "hlsl", "wgsl", "msl"]
