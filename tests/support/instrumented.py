"""A tool and a driver that are built with AFL++, and take a path of their own for some opcodes."""

import json
import shutil
import subprocess
from pathlib import Path

from tests.support.hardware import icd_of
from tests.support.planted import write_files

_RUNTIME = "/usr/lib/afl/afl-compiler-rt.o"
_LOOKING = """
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <dlfcn.h>

static volatile int seen;
#define NOTE(opcode) case opcode: for (int n = 0; n < seen % 2 + 1; n++) seen += opcode; break;

static void look_at(const uint32_t *words, size_t count) {
    for (size_t at = 5; at < count; at += words[at] >> 16)
        switch (words[at] & 0xffff) { NOTE(126) NOTE(128) NOTE(132) NOTE(200) NOTE(246) NOTE(250) }
}
"""
_TOOL = """
int main(int count, char **arguments) {
    static uint32_t words[1 << 20];
    look_at(words, fread(words, 4, 1 << 20, fopen(arguments[1], "rb")));
}
"""
#: It hands all on to a real driver.
_DRIVER = """
typedef void *(*Lookup)(void *, const char *);
struct ModuleInfo { int type; void *next; uint32_t flags; size_t size; uint32_t *words; };
static int (*create)(void *, struct ModuleInfo *, void *, void *);
static Lookup device_lookup;

static void *real(const char *name) { return dlsym(dlopen(REAL, RTLD_NOW), name); }

static int create_module(void *device, struct ModuleInfo *info, void *allocator, void *made) {
    look_at(info->words, info->size / 4);
    return create(device, info, allocator, made);
}

static void *of_device(void *device, const char *name) {
    void *found = device_lookup(device, name);
    return strcmp(name, "vkCreateShaderModule") ? found : (create = found, (void *)create_module);
}

void *vk_icdGetInstanceProcAddr(void *instance, const char *name) {
    void *found = ((Lookup)real("vk_icdGetInstanceProcAddr"))(instance, name);
    return !found || strcmp(name, "vkGetDeviceProcAddr") ? found : (device_lookup = found, (void *)of_device);
}

int vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t *version) {
    return ((int (*)(uint32_t *))real("vk_icdNegotiateLoaderICDInterfaceVersion"))(version);
}
"""


def _built(folder, name, source, *options):
    file = write_files(folder, {f"{name}.c": _LOOKING + source})
    subprocess.run(
        ["afl-cc", "-O0", "-w", file, "-o", folder / name, *options], check=True, capture_output=True
    )
    return folder / name


def tool_table(folder):
    """Of the config file, for a target named counted."""
    command = [str(_built(folder, "counted", _TOOL)), "{input}"]
    return f"[targets.counted]\nkind = 'command'\ncommand = {json.dumps(command)}\n"


def driver_table(folder):
    """The same for one named counted-driver."""
    manifest = json.loads((icd := Path(icd_of("swiftshader"))).read_text())
    real, runtime = icd.parent / manifest["ICD"]["library_path"], shutil.copy(_RUNTIME, folder / "runtime.o")
    library = _built(
        folder, "libcounted.so", _DRIVER, "-shared", "-fPIC", f'-DREAL="{real}"', runtime, "-ldl"
    )
    manifest["ICD"]["library_path"] = str(library)
    own = write_files(folder, {"counted_icd.json": json.dumps(manifest)})
    return f"[targets.counted-driver]\nkind = 'vulkan'\nicd = {json.dumps(str(own))}\n"
