"""Makes a ray tracing pipeline. No ray is ever traced."""

from typing import Any

from harness.model.shader import Run
from harness.runner.api import NULL, Handle, Scope, VulkanError, ffi, lib

_CREATE = "vkCreateRayTracingPipelinesKHR"
_SLOTS = {"CLOSEST_HIT": "closestHitShader", "ANY_HIT": "anyHitShader", "INTERSECTION": "intersectionShader"}
_EMPTY = dict.fromkeys(("generalShader", *_SLOTS.values()), 0xFFFFFFFF)


def ray_tracing_pipeline(scope: Scope, run: Run, stages: list[dict[str, Any]], layout: Handle) -> Handle:
    groups = [_group(n, stage.stage) for n, stage in enumerate(run.stages)]
    info = {"stageCount": len(stages), "pStages": stages, "groupCount": len(groups), "pGroups": groups}
    info |= {"maxPipelineRayRecursionDepth": 1, "layout": layout}
    # The loader exports no function of an extension.
    create = ffi.cast(f"PFN_{_CREATE}", lib.vkGetDeviceProcAddr(scope.device, _CREATE.encode()))
    pipeline, struct = ffi.new("VkPipeline *"), scope.new("VkRayTracingPipelineCreateInfoKHR", info)
    if code := create(scope.device, NULL, NULL, 1, struct, NULL, pipeline):
        raise VulkanError(_CREATE, code)
    return pipeline[0]


def _group(number: int, stage: str) -> dict[str, Any]:
    kind = "GENERAL"
    if stage in _SLOTS:
        kind = "PROCEDURAL_HIT_GROUP" if stage == "INTERSECTION" else "TRIANGLES_HIT_GROUP"
    slot = _SLOTS.get(stage, "generalShader")
    return {**_EMPTY, slot: number, "type": f"RAY_TRACING_SHADER_GROUP_TYPE_{kind}_KHR"}
