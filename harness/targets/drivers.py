"""Finds the Vulkan drivers that are installed."""

import contextlib
import functools
import os
import platform
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from harness.system.config import Tools
from harness.targets.base import TargetError
from harness.targets.vulkan import RENDER_NODES, VulkanTarget, closed_render_nodes

#: Where the loader looks for `vulkan/icd.d`, in its order: each variable, and what stands in for it.
_XDG_FOLDERS = {
    "XDG_CONFIG_HOME": "~/.config",
    "XDG_CONFIG_DIRS": "/etc/xdg",
    "": "/usr/local/etc:/etc",
    "XDG_DATA_HOME": "~/.local/share",
    "XDG_DATA_DIRS": "/usr/local/share:/usr/share",
}
#: Browsers ship SwiftShader, outside the loader's folders.
_BROWSER_FOLDERS = (
    "/usr/lib/chromium",
    "/usr/lib64/chromium-browser",
    "/usr/lib/chromium-browser",
    "/opt/google/chrome",
)
_SOFTWARE = {"swiftshader": "vk_swiftshader", "lavapipe": "lvp"}
_OTHER_MACHINES = {"i686", "i386", "x86_64", "aarch64"} - {platform.machine()}
#: Distributions install all of Mesa's drivers. Without a render node, these are not worth starting.
_NEED_RENDER_NODES = ("radeon_", "intel_", "nouveau_", "virtio_", "asahi_", "freedreno_", "gfxstream_")


def _listed(variable: str, default: str = "") -> list[Path]:
    words = (os.environ.get(variable) or default).split(os.pathsep)
    return [Path(os.path.expanduser(word)).absolute() for word in words if word]  # noqa: PTH111


def manifests() -> list[Path]:
    """Those that the environment names come first. They add to the installed ones, and hide none."""
    places = [*(_listed("VK_DRIVER_FILES") or _listed("VK_ICD_FILENAMES")), *_listed("VK_ADD_DRIVER_FILES")]
    for variable, default in _XDG_FOLDERS.items():
        places += [folder / "vulkan" / "icd.d" for folder in _listed(variable, default)]
    places += [Path("/usr/share/vulkan/icd.d")]
    places += [Path(folder, "vk_swiftshader_icd.json") for folder in _BROWSER_FOLDERS]
    found = []
    for place in places:
        if os.path.isdir(place):  # noqa: PTH112
            found += sorted(place.glob("*.json"))
        elif os.path.isfile(place):  # noqa: PTH113
            found.append(place)
    return [file for file in dict.fromkeys(found) if not _OTHER_MACHINES & set(file.name.split("."))]


def files_in(mesa: Path, pattern: str) -> list[Path]:
    """Of a folder in which Mesa was built, or into which it was installed."""
    return [file for file in _mesa_files(mesa) if file.match(pattern)]


@functools.cache
def _mesa_files(mesa: Path) -> list[Path]:
    found = (file for pattern in ("*_icd*.json", "*_drm_shim.so") for file in mesa.rglob(pattern))
    return sorted(file for file in found if not _OTHER_MACHINES & set(file.name.split(".")))


def _manifests_of(mesa: Path | None) -> list[Path]:
    """A build folder has some that point into it, beside those that it would install."""
    return (files_in(mesa, "*_devenv_icd*") or files_in(mesa, "*_icd*")) if mesa else manifests()


def manifest(driver: str, mesa: Path | None = None) -> str:
    """Of Mesa's driver of that name, or ""."""
    names = (f"{driver}_icd", f"{driver}_devenv_icd")
    return next((str(file) for file in _manifests_of(mesa) if file.name.startswith(names)), "")


def software_drivers(tools: Tools = Tools(), mesa: Path | None = None) -> Iterator[VulkanTarget]:  # noqa: B008
    """These are known by their files' names, so finding them starts no process."""
    for name, driver in _SOFTWARE.items():
        if file := (mesa and manifest(driver, mesa)) or manifest(driver):
            yield VulkanTarget(name, file, tools=tools)


def hardware_drivers(tools: Tools, mesa: Path | None = None) -> Iterator[VulkanTarget]:
    """One target for each device, named after it, and one for each driver that cannot start."""
    seen = Counter[str]()
    for file in _manifests_of(mesa):
        if file.name.startswith(tuple(_SOFTWARE.values())):
            continue
        if file.name.startswith(_NEED_RENDER_NODES) and not RENDER_NODES.exists():
            continue
        for name, uuid in _devices(file):
            name = "-".join(re.findall("[a-z0-9]+", re.sub(r"\((r|tm)\)", "", name.lower())))[:76] or "gpu"
            seen[name] += 1
            yield VulkanTarget(
                name if seen[name] == 1 else f"{name}-{seen[name]}", str(file), uuid, tools=tools
            )


def _devices(file: Path) -> list[list[str]]:
    """Names and UUIDs. A driver that cannot start stands under its file's name, to have its error shown."""
    probe = VulkanTarget(file.name, str(file))
    with contextlib.suppress(TargetError), contextlib.closing(probe):
        probe.greeting  # noqa: B018
    if probe.devices is None or (not probe.devices and closed_render_nodes()):
        return [[file.name.partition(".")[0], ""]]
    return sorted(probe.devices)
