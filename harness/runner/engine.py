"""Does one `Run` on a device: makes the pipeline, takes the buffers there, and brings them back."""

import time
from collections.abc import Callable
from typing import Any

from harness.model.execution import Memory
from harness.model.result import Result, UnsupportedError
from harness.model.shader import Run, Shader, Stage
from harness.runner.api import NULL, Handle, Scope, call, enum, ffi, lib
from harness.runner.descriptors import Descriptors
from harness.runner.device import Device
from harness.runner.graphics import Graphics
from harness.runner.resources import Resources


class Engine:
    def __init__(
        self, device: Device, shader: Shader, result: Result, announce: Callable[[str], None]
    ) -> None:
        self._device, self._shader, self._result, self._announce = device, shader, result, announce

    def __call__(self, run: Run, memory: Memory) -> None:
        device = self._device
        most = device.abilities.limits.maxComputeWorkGroupCount
        if any(count > limit for count, limit in zip(run.groups, most, strict=True)):
            raise UnsupportedError(f"the device cannot dispatch {run.groups} workgroups")
        with Scope(device.handle) as scope:
            resources = Resources(device, scope, self._shader, run, memory)
            descriptors = Descriptors(device, scope, resources, run, memory)
            graphics = Graphics(device, scope, resources, self._shader, run.draw) if run.draw else None
            start = self._enter("compile")
            pipeline = self._pipeline(scope, run, descriptors.layout, graphics)
            self._result.compile_seconds += time.monotonic() - start
            start = self._enter("run")
            device.begin(scope)
            resources.record_upload()
            descriptors.record(pipeline)
            if graphics:
                graphics.record()
            else:
                lib.vkCmdDispatch(device.commands, *run.groups)
            resources.record_download()
            device.finish(scope)
            self._result.run_seconds += time.monotonic() - start
            resources.read_back()

    def _enter(self, phase: str) -> float:
        self._result.phase = phase
        self._announce(phase)
        return time.monotonic()

    def _pipeline(self, scope: Scope, run: Run, layout: Handle, graphics: Graphics | None) -> Handle:
        stages = [self._stage(scope, stage) for stage in run.stages]
        if graphics:
            kind, info = (
                "Graphics",
                graphics.pipeline_state() | {"stageCount": len(stages), "pStages": stages},
            )
        else:
            kind, info = "Compute", {"stage": stages[0]}
        struct = scope.new(f"Vk{kind}PipelineCreateInfo", info | {"layout": layout})
        pipeline = ffi.new("VkPipeline *")
        call(f"vkCreate{kind}Pipelines", self._device.handle, NULL, 1, struct, NULL, pipeline)
        return scope.owned("vkDestroyPipeline", pipeline[0])

    def _stage(self, scope: Scope, stage: Stage) -> dict[str, Any]:
        spirv = self._shader.codes[stage.code].spirv
        info: dict[str, Any] = {
            "stage": f"SHADER_STAGE_{stage.stage}_BIT",
            "module": scope.create("ShaderModule", {"codeSize": len(spirv), "pCode": spirv}),
            "pName": stage.entry,
            "flags": enum("PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT") * stage.full_subgroups
            | enum("PIPELINE_SHADER_STAGE_CREATE_ALLOW_VARYING_SUBGROUP_SIZE_BIT") * stage.varying_subgroups,
        }
        if stage.specialization:
            entries, data = [], b""
            for constant, value in stage.specialization.items():
                entries.append({"constantID": constant, "offset": len(data), "size": len(value)})
                data += value
            info["pSpecializationInfo"] = {"mapEntryCount": len(entries), "pMapEntries": entries}
            info["pSpecializationInfo"] |= {"dataSize": len(data), "pData": data}
        if stage.subgroup_size:
            least, most = self._device.abilities.subgroup_sizes
            size = {"min": least, "max": most}.get(str(stage.subgroup_size)) or stage.subgroup_size
            if not (isinstance(size, int) and least <= size <= most):
                raise UnsupportedError(f"the device has no subgroups of size {size}")
            required = {"requiredSubgroupSize": size}
            info["pNext"] = scope.new("VkPipelineShaderStageRequiredSubgroupSizeCreateInfo", required)
        return info
