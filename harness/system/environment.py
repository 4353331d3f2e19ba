"""What may be shown of a target's environment. It can hold licence keys, and reports are made public."""

import re
from collections.abc import Mapping

#: Stands for a value that is not shown.
HIDDEN = "<hidden>"
#: The settings of drivers, loaders, shims, sanitizers and language runtimes.
_SETTING = re.compile(
    r"(MESA|RADV|ACO|AMD|AMDGPU|RADEON|NIR|LP|LVP|GALLIUM|GALLIVM|ANV|INTEL|NVK|NAK|NOUVEAU|TU|IR3|FD|PAN|PANVK"
    r"|BIFROST|V3D|V3DV|AGX|ASAHI|HK|PVR|VN|DZN|ZINK|DRM_SHIM|SWIFTSHADER|MVK|__GL|__NV|WGPU|VK|SPIRV|LD|MALLOC"
    r"|LC)_\w+|(A|UB|T|M|L|HWA)SAN_(OPTIONS|SYMBOLIZER_PATH)|RUST_(BACKTRACE|LOG|MIN_STACK)"
    r"|GLIBC_TUNABLES|DRI_PRIME|NODEVICE_SELECT|LANG|PATH|PYTHONPATH"
)
_SECRET = re.compile("KEY|TOKEN|SECRET|PASSW|LICEN[CS]E|AUTH|CREDENTIAL", re.I)
_PASSWORD_IN_ADDRESS = re.compile(r"://[^/\s]*@")


def shown(env: Mapping[str, str]) -> dict[str, str]:
    """With `HIDDEN` for each value that is not known to be a mere setting."""
    return {name: value if _is_setting(name, value) else HIDDEN for name, value in env.items()}


def assignments(env: Mapping[str, str]) -> list[str]:
    """NAME=value for each variable that is not hidden, given what `shown` returns."""
    return [f"{name}={value}" for name, value in env.items() if value != HIDDEN]


def masked(text: str, env: Mapping[str, str]) -> str:
    """With ${NAME} wherever the text has the hidden value of NAME, or a line of it."""
    names = {
        line.strip(): name
        for name, value in env.items()
        if not _is_setting(name, value)
        for line in value.splitlines()
    }
    patterns = [_pattern(names[value], value) for value in sorted(names, key=len, reverse=True)]
    if not any(patterns):
        return text
    return re.sub("|".join(filter(None, patterns)), lambda found: f"${{{names[found[0]]}}}", text)


def _is_setting(name: str, value: str) -> bool:
    return bool(_SETTING.fullmatch(name)) and not (_SECRET.search(name) or _PASSWORD_IN_ADDRESS.search(value))


def _pattern(name: str, value: str) -> str:
    """Masking a value such as "1" or "false" wherever it stands would garble messages, and hide nothing."""
    if len(value) >= (4 if _SECRET.search(name) else 16):
        return re.escape(value)
    return rf"(?<!\w){re.escape(value)}(?!\w)" if len(value) >= 6 else ""
