"""Gives each stage of a pipeline the size of subgroup that it will be made with."""

import dataclasses
import math
from collections.abc import Collection, Mapping
from typing import Any

from fuzzcore.spirv.enums import Capability
from harness.model.declarations import declarations
from harness.model.shader import Run, Shader, Stage
from harness.targets.workgroups import workgroup_of

#: From this minor version of SPIR-V on, a driver may pick another size for each pipeline.
_FREE_VERSION = 6


def size_of(stage: Stage, limits: Mapping[str, Any]) -> int:
    """The one that it requires, or 0."""
    if isinstance(stage.subgroup_size, str):
        return int(limits[f"{stage.subgroup_size}SubgroupSize"])
    return stage.subgroup_size


def settled(shader: Shader, limits: Mapping[str, Any], offered: Collection[str]) -> Shader:
    """Where the driver would be free to give an original and its variant different sizes, both get one."""

    def for_stage(stage: Stage) -> Stage:
        size, spirv = size_of(stage, limits), shader.codes[stage.code].spirv
        if (
            not size
            and not stage.varying_subgroups
            and not stage.full_subgroups
            and spirv[5] >= _FREE_VERSION
            and limits["minSubgroupSize"] != limits["maxSubgroupSize"]
            and f"requiredSubgroupSizeStages.{stage.stage.lower()}" in offered
            and Capability.GroupNonUniform in declarations(spirv).capabilities
        ):
            invocations = math.prod(workgroup_of(spirv, stage).size) if stage.stage == "COMPUTE" else 1
            if invocations <= limits["subgroupSize"] * limits["maxComputeWorkgroupSubgroups"]:
                size = limits["subgroupSize"]
        return dataclasses.replace(stage, subgroup_size=size)

    commands = (
        dataclasses.replace(c, stages=tuple(map(for_stage, c.stages))) if isinstance(c, Run) else c
        for c in shader.commands
    )
    return dataclasses.replace(shader, commands=tuple(commands))
