"""GPUs for a machine with none. `stand_in/sitecustomize.py` says what each can be made to do."""

import contextlib
import json
import os
from pathlib import Path

from harness.readers.inputs import read_shader
from harness.system.config import Tools, load_config
from harness.targets.drivers import software_drivers
from harness.targets.registry import Targets
from harness.targets.vulkan import VulkanTarget
from tests.support.corpora import CHECKOUT
from tests.support.planted import write_files

VALIDATION = {
    "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
    "VK_LAYER_ENABLES": "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT",
    "VK_LAYER_DUPLICATE_MESSAGE_LIMIT": "0",
}


def icd_of(driver):
    return next(found.icd for found in software_drivers() if found.name == driver)


def environment(**behaviour):
    folders = (Path(__file__).with_name("stand_in"), CHECKOUT)
    return {"PYTHONPATH": os.pathsep.join(map(str, folders)), "STAND_IN": json.dumps(behaviour, default=str)}


def stand_in(driver="swiftshader", device="", env=None, **behaviour):
    return contextlib.closing(
        VulkanTarget("gpu", icd_of(driver), device, environment(**behaviour) | (env or {}))
    )


def stand_in_config(folder, driver="swiftshader", env=None, **behaviour):
    """A config file with a target named gpu."""
    variables = environment(**behaviour) | (env or {})
    lines = ["[targets.gpu]", "kind = 'vulkan'", f"icd = '{icd_of(driver)}'"]
    lines += [f"env.{name} = {json.dumps(value)}" for name, value in variables.items()]
    return write_files(folder, {"gpu.toml": "\n".join(lines)})


def configured(folder, text):
    return Targets(load_config(write_files(folder, {"config.toml": text})))


def shader_from(folder, name, text):
    return read_shader(write_files(folder, {name: text}), Tools())


def compute_script(body, head="", groups="1 1 1", words=64, settings="", target="spv1.3"):
    """`body` is the code of a shader that has `uint v[]`."""
    return f"""#!amber
SHADER compute s GLSL TARGET_ENV {target}
#version 450
{head}
layout(binding = 0) buffer Data {{ uint v[]; }};
void main() {{ {body} }}
END
BUFFER data DATA_TYPE uint32 SIZE {words} FILL 0
PIPELINE compute p
ATTACH s
{settings}
BIND BUFFER data AS storage DESCRIPTOR_SET 0 BINDING 0
END
RUN p {groups}
"""
