#!/bin/sh
# Installs the system packages that are missing, and a virtual environment in .venv.
#   scripts/setup.sh run|test [system|python]
# PYTHON names the interpreter, EXTRAS more of the project's extras, and SYSROOT the root to look for files in.
set -eu
cd "$(dirname "$0")/.."
purpose=${1:-run}
part=${2:-all}
venv=${VENV:-.venv}
usr=${SYSROOT:-}/usr

any_file() { for file; do [ -e "$file" ] && return; done; return 1; }
has_postgres() { any_file "$usr"/lib/postgresql/*/bin/initdb || command -v initdb; }
has_redis() { command -v redis-server || command -v valkey-server; }
has_library() { PATH=$PATH:/sbin:/usr/sbin ldconfig -p | grep -q "$1"; }
has_lavapipe() { any_file "$usr"/share/vulkan/icd.d/lvp_icd*.json; }
has_swiftshader() { any_file "$usr"/lib*/chromium*/vk_swiftshader_icd.json "$usr"/../opt/google/chrome/vk_swiftshader_icd.json; }
has_a_driver() { has_lavapipe || has_swiftshader; }

find_python() { # Sets `python` to the first that is new enough and can make a virtual environment.
    for python in ${PYTHON:-python3 python3.14 python3.13 python3.12 python3.11}; do
        "$python" -c 'import ensurepip, tomllib' >/dev/null 2>&1 && return
    done
    return 1
}

python_packages() { # Where the system's own Python is too old, it may have a newer one beside it.
    if command -v python3 >/dev/null && ! python3 -c 'import tomllib' 2>/dev/null; then
        echo "python3.13-venv|python3.12-venv|python3.11-venv"
    else
        echo python3-venv
    fi
}

want() { # its Debian package, or several with bars between them, and a command that succeeds if it is there
    package=$1
    shift
    "$@" >/dev/null 2>&1 || { packages="$packages $package"; return 1; }
}

need() { # what it is, and the same
    name=$1
    shift
    want "$@" || missing="$missing\n  $name (Debian: $1)"
}

look() {
    missing="" packages=""
    need "Python 3.11 or later, with venv. Where the system has none, install one with uv or pyenv, and set PYTHON to it" \
        "$(python_packages)" find_python
    need "spirv-val, spirv-as, spirv-dis and spirv-opt" spirv-tools command -v spirv-val
    need glslangValidator glslang-tools command -v glslangValidator
    need spirv-cross spirv-cross command -v spirv-cross
    need "the Vulkan loader" libvulkan1 has_library libvulkan.so.1
    need gdb gdb command -v gdb
    need "the time zones" tzdata any_file "$usr"/share/zoneinfo/UTC
    need Postgres postgresql has_postgres
    need Redis "redis-server|valkey-server" has_redis
    # With these, Mesa's compilers for GPUs run with no GPU. They come along where the system has them.
    want mesa-drm-shim any_file "$usr"/lib*/*/libamdgpu_noop_drm_shim.so "$usr"/lib*/libamdgpu_noop_drm_shim.so || true
    if [ "$purpose" = test ]; then
        need "lavapipe and RADV" mesa-vulkan-drivers has_lavapipe
        need SwiftShader chromium-common has_swiftshader
        need "a C compiler" gcc command -v cc
        need "the C library's headers" libc6-dev any_file /usr/include/stdio.h
        need "AFL++'s compilers" afl++ command -v afl-cc
        need "an SSH server" openssh-server any_file "$usr"/sbin/sshd
        need "an SSH client" openssh-client command -v ssh
        need "cffi for the system's Python" python3-cffi-backend any_file "$usr"/lib/python3/dist-packages/_cffi_backend*.so
        need Chromium chromium command -v chromium
        need "the Vulkan validation layers" vulkan-validationlayers any_file "$usr"/share/vulkan/explicit_layer.d/*khronos_validation.json
    else
        # A second driver is a second opinion, so it comes along where there is one to be had.
        need "a software driver: lavapipe or SwiftShader" mesa-vulkan-drivers has_a_driver
        ! has_a_driver || want mesa-vulkan-drivers has_lavapipe || true
        want chromium-common has_swiftshader || true
    fi
}

available() { # Of each of the packages, the first name that this system has. One unknown name would fail them all.
    for names in $packages; do
        for name in $(echo "$names" | tr '|' ' '); do
            if LC_ALL=C apt-cache policy "$name" 2>/dev/null | grep -q 'Candidate: [0-9]'; then
                printf ' %s' "$name"
                break
            fi
        done
    done
}

install_system() {
    look
    [ -n "$missing" ] || return 0
    if command -v apt-get >/dev/null && { [ "$(id -u)" = 0 ] || command -v sudo >/dev/null; }; then
        sudo=$([ "$(id -u)" = 0 ] || echo sudo)
        $sudo apt-get update -qq || echo "apt-get update failed." >&2
        # Twice, since only a Python that is installed shows whether it is too old.
        for _ in 1 2; do
            names=$(available)
            [ -n "$missing" ] && [ -n "$names" ] || break
            echo "Installing$names"
            # The tests start their own sshd, on loopback. This keeps Debian's from listening on the network.
            case "$names" in *openssh-server*) $sudo install -D /dev/null "${SYSROOT:-}/etc/ssh/sshd_not_to_be_run" ;; esac
            # shellcheck disable=SC2086
            $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $names >/dev/null ||
                echo "apt-get failed." >&2
            look
        done
    fi
    [ -z "$missing" ] || { printf 'These are missing. Install them, and run this again:%b\n' "$missing" >&2; exit 2; }
}

install_python() {
    stamp="$(cat pyproject.toml requirements.lock | cksum) $PWD${EXTRAS:+ $EXTRAS}"
    for done_for in "$purpose" test; do
        [ "$(cat "$venv/.installed-$done_for" 2>/dev/null)" != "$stamp" ] || return 0
    done
    echo "Installing the Python packages in $venv"
    if [ ! -x "$venv/bin/pip" ]; then
        find_python || { echo "Python 3.11 or later is missing. Run: $0 $purpose system" >&2; exit 2; }
        "$python" -m venv "$venv"
    fi
    extras=${EXTRAS:-}
    [ "$purpose" = run ] || extras="dev${extras:+,$extras}"
    # shellcheck disable=SC2086
    "$venv/bin/pip" install -q --disable-pip-version-check -c requirements.lock ${EDITABLE--e} ".${extras:+[$extras]}"
    echo "$stamp" >"$venv/.installed-$purpose"
}

[ "$part" = python ] || install_system
[ "$part" = system ] || install_python
# Where Python is told to write no bytecode, every runner and every command would compile the source again.
[ "$part" != all ] || "$venv/bin/python" -m compileall -q api cli fuzzcore harness store worker >/dev/null || true
