"""Does one `Run` on a device: makes the pipeline, takes the buffers there, and brings them back."""

import time
from collections.abc import Callable
from typing import Any

from harness.model.execution import Memory
from harness.model.result import Result
from harness.model.shader import MESH_STAGES, RAY_STAGES, Run, Shader, Stage
from harness.runner import slices
from harness.runner.api import NULL, Handle, Scope, call, enum, ffi, lib
from harness.runner.descriptors import Descriptors, Layout
from harness.runner.device import Device
from harness.runner.graphics import Graphics
from harness.runner.queue import Queue
from harness.runner.rays import ray_tracing_pipeline
from harness.runner.resources import Resources


class Engine:
    """With no queue it stops once the pipeline is made."""

    def __init__(
        self,
        device: Device,
        queue: Queue | None,
        shader: Shader,
        result: Result,
        announce: Callable[[str], None],
    ) -> None:
        self._device, self._shader, self._result, self._announce = device, shader, result, announce
        self._queue = queue

    def __call__(self, run: Run, memory: Memory) -> None:
        device, queue, shader = self._device, self._queue, self._shader
        self._result.phase = ""
        self._check_filters(run)
        is_sliced = bool(queue) and not run.is_only_made
        is_sliced = is_sliced and not device.abilities.is_cpu and slices.can_slice(shader, run)
        with Scope(device.handle) as scope:
            layout = Layout(scope, run, memory)
            graphics = Graphics(device, scope, shader, run.draw, is_sliced) if run.draw else None
            if queue is None or run.is_only_made:
                self._pipeline(scope, run, layout, graphics, is_sliced)
                return
            resources = Resources(device, queue, scope, shader, run, memory)
            descriptors = Descriptors(device, scope, resources, layout, memory)
            if graphics:
                graphics.attach(resources)
            pipeline = self._pipeline(scope, run, layout, graphics, is_sliced)
            start, extent = self._enter("run"), slices.extent_of(run)
            bind_point = enum("PIPELINE_BIND_POINT", "GRAPHICS" if graphics else "COMPUTE")
            for part in slices.slices_of(run) if is_sliced else [range(extent)]:
                with queue.submission(scope):
                    if part.start == 0:
                        resources.record_upload()
                    lib.vkCmdBindPipeline(queue.commands, bind_point, pipeline)
                    descriptors.record(queue.commands, bind_point)
                    if graphics:
                        graphics.record(queue.commands, part)
                    else:
                        _record_dispatch(queue.commands, run, part)
                    if part.stop == extent:
                        resources.record_download()
            self._result.run_seconds += time.monotonic() - start
            resources.read_back()

    def _check_filters(self, run: Run) -> None:
        """A sampler that is bound alone may meet any image that is bound alone."""
        alone = [d for b in run.bindings if b.kind == "SAMPLED_IMAGE" for d in b.descriptors]
        for descriptor in (d for binding in run.bindings for d in binding.descriptors):
            state = descriptor.sampler or {}
            if not state.get("compareEnable") and any(str(v).endswith("_LINEAR") for v in state.values()):
                for image in [descriptor] if descriptor.buffer else alone:
                    format_ = self._shader.buffers[image.buffer].format
                    self._device.require_format(format_, "SAMPLED_IMAGE_FILTER_LINEAR")

    def _enter(self, phase: str) -> float:
        self._result.phase = phase
        self._announce(phase)
        return time.monotonic()

    def _pipeline(
        self, scope: Scope, run: Run, layout: Layout, graphics: Graphics | None, is_sliced: bool
    ) -> Handle:
        start = self._enter("compile")
        stages = [self._stage(scope, stage) for stage in run.stages]
        if run.stages[0].stage in RAY_STAGES:
            pipeline = ray_tracing_pipeline(scope, run, stages, layout.handle)
        else:
            pipeline = self._ordinary_pipeline(scope, stages, layout, graphics, is_sliced)
        self._result.compile_seconds += time.monotonic() - start
        return scope.owned("vkDestroyPipeline", pipeline)

    def _ordinary_pipeline(
        self, scope: Scope, stages: list[Any], layout: Layout, graphics: Graphics | None, is_sliced: bool
    ) -> Handle:
        if graphics:
            kind, info = (
                "Graphics",
                graphics.pipeline_state() | {"stageCount": len(stages), "pStages": stages},
            )
        else:
            kind, info = "Compute", {"stage": stages[0]}
            if is_sliced:
                info["flags"] = enum("PIPELINE_CREATE_DISPATCH_BASE_BIT")
        struct = scope.new(f"Vk{kind}PipelineCreateInfo", info | {"layout": layout.handle})
        pipeline = ffi.new("VkPipeline *")
        call(f"vkCreate{kind}Pipelines", self._device.handle, NULL, 1, struct, NULL, pipeline)
        return pipeline[0]

    def _stage(self, scope: Scope, stage: Stage) -> dict[str, Any]:
        spirv = self._shader.codes[stage.code].spirv
        vendor = "_KHR" if stage.stage in RAY_STAGES else "_EXT" if stage.stage in MESH_STAGES else ""
        info: dict[str, Any] = {
            "stage": f"SHADER_STAGE_{stage.stage}_BIT{vendor}",
            "module": scope.create("ShaderModule", {"codeSize": len(spirv), "pCode": spirv}),
            "pName": stage.entry,
            "flags": 0,
        }
        if stage.full_subgroups:
            info["flags"] |= enum("PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT")
        if stage.varying_subgroups:
            info["flags"] |= enum("PIPELINE_SHADER_STAGE_CREATE_ALLOW_VARYING_SUBGROUP_SIZE_BIT")
        if stage.specialization:
            entries, data = [], b""
            for constant, value in stage.specialization.items():
                entries.append({"constantID": constant, "offset": len(data), "size": len(value)})
                data += value
            info["pSpecializationInfo"] = {"mapEntryCount": len(entries), "pMapEntries": entries}
            info["pSpecializationInfo"] |= {"dataSize": len(data), "pData": data}
        if stage.subgroup_size:
            required = {"requiredSubgroupSize": stage.subgroup_size}
            info["pNext"] = scope.new("VkPipelineShaderStageRequiredSubgroupSizeCreateInfo", required)
        return info


def _record_dispatch(commands: Handle, run: Run, part: range) -> None:
    base, counts, axis = [0, 0, 0], list(run.groups), slices.long_axis(run)
    base[axis], counts[axis] = part.start, len(part)
    if part.start:
        lib.vkCmdDispatchBase(commands, *base, *counts)
    else:
        lib.vkCmdDispatch(commands, *counts)
