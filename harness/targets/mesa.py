"""Mesa's compilers for GPUs that are not there: from the system, or from a folder in which Mesa was built."""

import contextlib
import functools
import re
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from fuzzcore import InputError
from harness.system.config import Config, Tools
from harness.targets import drivers
from harness.targets.base import TargetError
from harness.targets.output_rules import OutputRules
from harness.targets.vulkan import VulkanTarget


class _Driver(NamedTuple):
    #: What its manifest and its drm-shim are named after.
    manifest: str
    shim: str
    #: The variable that tells the shim which GPU to be, and the usual one.
    variable: str = ""
    model: str = ""
    #: What turns its compiler's own validators on, and what they print.
    env: tuple[tuple[str, str], ...] = ()
    fail_on: str = ""


_DRIVERS = {
    "radv": _Driver(
        "radeon", "amdgpu", "AMDGPU_GPU_ID", "", (("ACO_DEBUG", "validateir,validatera"),), "^ACO ERROR"
    ),
    "nvk": _Driver("nouveau", "nouveau", "NOUVEAU_CHIPSET", "172"),
    "turnip": _Driver("freedreno", "freedreno", "FD_GPU_ID", "750"),
    "honeykrisp": _Driver("asahi", "asahi"),
}
#: What a worker offers. AMD's are GCN 4, GCN 5 and RDNA 2. Any other model is made when it is named.
OFFERED = ("radv-polaris10", "radv-vega10", "radv-navi21", "nvk", "turnip", "honeykrisp")
_NAME = re.compile(r"(radv)-([a-z0-9_]+)|(nvk|turnip)(?:-([a-z0-9]+))?|(honeykrisp)")
_LIBRARY_FOLDERS = (
    f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}",
    "/usr/lib64",
    "/usr/lib",
    "/usr/local/lib",
)


def compiler(name: str, config: Config) -> VulkanTarget | None:
    """None unless the name is that of one of them. Raises `InputError` if it cannot be made here."""
    if not (parts := _NAME.fullmatch(name)):
        return None
    kind, model, *_ = *filter(None, parts.groups()), ""
    driver, where = _DRIVERS[kind], f"in {config.mesa}" if config.mesa else "installed"
    icd, shim = drivers.manifest(driver.manifest, config.mesa), _shim(driver.shim, config.mesa)
    if not icd:
        hint = "" if config.mesa else "; Debian has it in mesa-vulkan-drivers"
        raise InputError(
            f"the target {name!r} needs Mesa's {driver.manifest} driver, which is not {where}{hint}"
        )
    if kind == "radv" and (not shim or _has_null_device(icd)):
        env, device = {"RADV_FORCE_FAMILY": model}, model
    elif shim:
        env, device = (
            {"LD_PRELOAD": shim} | ({driver.variable: model or driver.model} if driver.variable else {}),
            "",
        )
    else:
        hint = "build it with -Dtools=drm-shim" if config.mesa else "Debian has it in mesa-drm-shim"
        raise InputError(
            f"the target {name!r} needs the {driver.shim} drm-shim, which is not {where}; {hint}"
        )
    target = VulkanTarget(name, icd, device, env | dict(driver.env), "compile", config.tools)
    target.rules = OutputRules(fail_on=driver.fail_on)
    return target


def offered(config: Config) -> Iterator[VulkanTarget]:
    for name in OFFERED:
        with contextlib.suppress(InputError):
            yield from filter(None, [compiler(name, config)])


@functools.cache
def _shim(name: str, mesa: Path | None) -> str:
    file = f"lib{name}_noop_drm_shim.so"
    found = drivers.files_in(mesa, file) if mesa else (Path(folder, file) for folder in _LIBRARY_FOLDERS)
    return next((str(path) for path in found if path.is_file()), "")


@functools.cache
def _has_null_device(icd: str) -> bool:
    """Older versions of RADV have one, for more families than the shim knows."""
    probe = VulkanTarget("radv", icd, "navi21", {"RADV_FORCE_FAMILY": "navi21"}, "compile", Tools())
    with contextlib.suppress(TargetError), contextlib.closing(probe):
        return "null" in str(probe.greeting["device"]).lower()
    return False
