"""The process that holds naga: `python -m harness.runner.naga DESCRIPTOR FOLDER`.

wgpu hands a module to naga's reader and validator. Making a pipeline then runs the SPIR-V back end, whose
output a recent lavapipe writes to the folder. Only a compute shader makes a pipeline by itself.
"""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness.model.result import Result
from harness.runner.serving import Handler, serve

#: wgpu offers these, and refuses to turn them on.
_EXPERIMENTAL = ("ray", "mesh", "cooperative")
#: What wgpu says of naga's back end. Its other complaints about a pipeline are about its own limits.
_OF_THE_BACK_END = ("Internal error", "Pipeline constant error")


def start(dumps: str) -> tuple[dict[str, Any], Handler | None]:
    os.environ["MESA_SPIRV_DUMP_PATH"] = dumps
    import wgpu
    from wgpu.backends.wgpu_native.extras import set_instance_extras

    wgpu.logger.setLevel("ERROR")
    set_instance_extras(backends=["Vulkan"], flags=[])

    def new_device() -> Any:
        adapter = wgpu.gpu.request_adapter_sync()
        features = [name for name in adapter.features if not name.startswith(_EXPERIMENTAL)]
        return adapter.request_device_sync(required_features=features, required_limits=adapter.limits)

    device = new_device()
    empty = device.create_shader_module(code="@compute @workgroup_size(1) fn main() {}")
    device.create_compute_pipeline(layout="auto", compute={"module": empty, "entry_point": "main"})
    # With no dump, a crash of the driver could not be told from one of the back end.
    is_dumping = any(Path(dumps).iterdir())

    def translate(request: dict[str, Any], announce: Callable[[str], None]) -> Result:
        nonlocal device
        for file in Path(dumps).iterdir():
            file.unlink()
        announce("compile")
        result, began, module = Result(phase="compile"), time.monotonic(), None
        code = request["data"] if request["input"].endswith(".spv") else request["data"].decode()
        try:
            module = device.create_shader_module(code=code, label=request["stage"])
            if is_dumping and request["stage"] == "comp":
                stage = {"module": module, "entry_point": request["entry"]}
                device.create_compute_pipeline(layout="auto", compute=stage)
        except wgpu.GPUError as error:
            if module:
                device = new_device()  # It may have been lost.
            if module is None or any(words in error.message for words in _OF_THE_BACK_END):
                print(error.message)
                result.status, result.message = "error", "naga refuses the module"
        result.compile_seconds = time.monotonic() - began
        return result

    return {"is_dumping": is_dumping}, translate


if __name__ == "__main__":
    serve(start)
