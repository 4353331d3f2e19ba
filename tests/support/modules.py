"""Our own modules, read once for the tests of the core."""

import functools

from harness.system.config import Tools
from tests.support import corpora


@functools.cache
def own_shaders():
    return corpora.read_all(["edge", "bundled"], Tools())


def own_shader(file):
    return next(shader for name, shader in own_shaders().items() if name.endswith(f"/{file}"))


def donors():
    return [shader.code.spirv for shader in own_shaders().values()]
