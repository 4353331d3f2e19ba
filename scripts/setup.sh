#!/bin/sh
# Installs the system packages that are missing, and a virtual environment in .venv.
#   scripts/setup.sh run|test [system|python]
set -eu
cd "$(dirname "$0")/.."
purpose=${1:-run}
part=${2:-all}
venv=${VENV:-.venv}
python=${PYTHON:-python3}

missing=""
packages=""
need() { # what it is, its Debian package, and a command that succeeds if it is there
    name=$1 package=$2
    shift 2
    "$@" >/dev/null 2>&1 || { missing="$missing\n  $name (Debian: $package)"; packages="$packages $package"; }
}
any_file() { for file; do [ -e "$file" ] && return; done; return 1; }
has_postgres() { any_file /usr/lib/postgresql/*/bin/initdb || command -v initdb; }
has_redis() { command -v redis-server || command -v valkey-server; }
has_library() { PATH=$PATH:/sbin:/usr/sbin ldconfig -p | grep -q "$1"; }

look() {
    missing="" packages=""
    need "Python 3.11 or later, with venv" python3-venv "$python" -c 'import ensurepip, tomllib'
    need "spirv-val, spirv-as, spirv-dis and spirv-opt" spirv-tools command -v spirv-val
    need glslangValidator glslang-tools command -v glslangValidator
    need spirv-cross spirv-cross command -v spirv-cross
    need "the Vulkan loader" libvulkan1 has_library libvulkan.so.1
    need lavapipe mesa-vulkan-drivers any_file /usr/share/vulkan/icd.d/lvp_icd*.json
    need SwiftShader chromium-common any_file /usr/lib*/chromium*/vk_swiftshader_icd.json /opt/google/chrome/vk_swiftshader_icd.json
    need gdb gdb command -v gdb
    need "the time zones" tzdata any_file /usr/share/zoneinfo/UTC
    need Postgres postgresql has_postgres
    need Redis redis-server has_redis
    if [ "$purpose" = test ]; then
        need Chromium chromium command -v chromium
        need "the Vulkan validation layers" vulkan-validationlayers any_file /usr/share/vulkan/explicit_layer.d/*khronos_validation.json
    fi
}

install_system() {
    look
    [ -n "$missing" ] || return 0
    if command -v apt-get >/dev/null && { [ "$(id -u)" = 0 ] || command -v sudo >/dev/null; }; then
        sudo=$([ "$(id -u)" = 0 ] || echo sudo)
        echo "Installing$packages"
        $sudo apt-get update -qq
        # shellcheck disable=SC2086
        $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $packages >/dev/null ||
            echo "apt-get failed." >&2
        look
    fi
    [ -z "$missing" ] || { printf 'These are missing. Install them, and run this again:%b\n' "$missing" >&2; exit 2; }
}

install_python() {
    stamp="$(cat pyproject.toml requirements.lock | cksum) $PWD"
    for done_for in "$purpose" test; do
        [ "$(cat "$venv/.installed-$done_for" 2>/dev/null)" != "$stamp" ] || return 0
    done
    echo "Installing the Python packages in $venv"
    [ -x "$venv/bin/pip" ] || "$python" -m venv "$venv"
    extra=$([ "$purpose" = run ] || echo "[dev]")
    # shellcheck disable=SC2086
    "$venv/bin/pip" install -q --disable-pip-version-check -c requirements.lock ${EDITABLE--e} ".$extra"
    echo "$stamp" >"$venv/.installed-$purpose"
}

[ "$part" = python ] || install_system
[ "$part" = system ] || install_python
