"""The process that holds naga: `python -m harness.runner.naga DESCRIPTOR`.

wgpu hands a module to naga's SPIR-V reader and then to its validator. No pipeline is made, so the driver
behind wgpu sees nothing of the shader.
"""

import time
from collections.abc import Callable
from typing import Any

import wgpu

from harness.model.result import Result
from harness.model.shader import Shader
from harness.runner.serving import Handler, serve


def start() -> tuple[dict[str, Any], Handler | None]:
    from wgpu.backends.wgpu_native.extras import set_instance_extras

    wgpu.logger.setLevel("ERROR")
    set_instance_extras(backends=["Vulkan"])
    adapter = wgpu.gpu.request_adapter_sync()
    device = adapter.request_device_sync(required_features=list(adapter.features))

    def compile_module(shader: Shader, announce: Callable[[str], None]) -> Result:
        announce("compile")
        result, began = Result(phase="compile"), time.monotonic()
        try:
            device.create_shader_module(code=shader.code.spirv)
        except wgpu.GPUError as error:
            print(error.message)
            result.status, result.message = "error", "naga refuses the module"
        result.compile_seconds = time.monotonic() - began
        return result

    return {}, compile_module


if __name__ == "__main__":
    serve(start)
