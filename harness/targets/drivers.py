"""Finds the Vulkan drivers that are installed."""

import os
import platform
import re
from collections.abc import Iterator
from pathlib import Path

from harness.targets.base import TargetError
from harness.targets.vulkan import VulkanTarget

_LOADER_FOLDERS = ("/etc/vulkan/icd.d", "/usr/local/share/vulkan/icd.d", "/usr/share/vulkan/icd.d")
#: Browsers ship SwiftShader, outside the loader's folders.
_BROWSER_FOLDERS = (
    "/usr/lib/chromium",
    "/usr/lib64/chromium-browser",
    "/usr/lib/chromium-browser",
    "/opt/google/chrome",
)
_SOFTWARE = {"swiftshader": "vk_swiftshader_icd", "lavapipe": "lvp_icd"}
_OTHER_MACHINES = {"i686", "i386", "x86_64", "aarch64"} - {platform.machine()}


def _manifests() -> list[Path]:
    named = os.environ.get("VK_DRIVER_FILES") or os.environ.get("VK_ICD_FILENAMES") or ""
    found = [Path(name).absolute() for name in named.split(os.pathsep) if Path(name).is_file()]
    found += [file for folder in _LOADER_FOLDERS for file in sorted(Path(folder).glob("*.json"))]
    found += [file for folder in _BROWSER_FOLDERS for file in Path(folder).glob("vk_swiftshader_icd.json")]
    return [file for file in dict.fromkeys(found) if not _OTHER_MACHINES & set(file.name.split("."))]


def software_drivers() -> Iterator[VulkanTarget]:
    """These are known by their files' names, so finding them starts no process."""
    manifests = _manifests()
    for name, prefix in _SOFTWARE.items():
        if file := next((file for file in manifests if file.name.startswith(prefix)), None):
            yield VulkanTarget(name, str(file))


def hardware_drivers() -> Iterator[VulkanTarget]:
    """One target for each device, named after it. Most installed drivers have no device."""
    for file in _manifests():
        if file.name.startswith(tuple(_SOFTWARE.values())):
            continue
        probe = VulkanTarget(file.name, str(file))
        try:
            devices = probe.greeting["devices"]
        except TargetError:
            continue
        finally:
            probe.close()
        for device in dict.fromkeys(devices):
            name = "-".join(re.findall("[a-z0-9]+", re.sub(r"\((r|tm)\)", "", device.lower())))
            yield VulkanTarget(name[:80] or "gpu", str(file), device)
