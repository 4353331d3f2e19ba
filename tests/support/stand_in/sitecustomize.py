"""Turns the software driver in a runner's process into a GPU that does what the specification allows.

Python imports this at its start, from the PYTHONPATH that `tests.support.hardware` gives a runner. It stands
between the runner and the Vulkan loader, so every line of the runner is the real one. STAND_IN is JSON:

devices      [name, UUID] for each device that it shows
limits       values for `VkPhysicalDeviceLimits`
without      features to turn off
properties   values for the fields of other structs of properties
formats      the bits to take out of every format's features
watchdog     the most rows or workgroups that a submission may have; more lose the device after half a second
reports      how it owns up to a loss: "at once", "later" (the wait succeeds) or "never" (and nothing is done)
fault        a number of workgroups that loses the device at once
fault_in     an opcode: any work of a module that has it loses the device at once
miscompiles  an opcode, and the one that it takes it for
no_memory    a function that runs out of memory from its `after`th call on
mediump      whether `RelaxedPrecision` is 16 bits
portability  whether it is a portability driver
log          a file, for what it is asked to do
"""

import json
import os
import subprocess
import time

import vulkan

ffi, real = vulkan.ffi, vulkan.lib
WANTED = json.loads(os.environ["STAND_IN"])
DEVICES = WANTED.get("devices", [["Stand-in GPU", "5d" * 16]])
PORTABILITY = b"VK_KHR_portability_subset"


def log(text):
    if "log" in WANTED:
        with open(WANTED["log"], "a") as file:  # noqa: PTH123
            print(text, file=file)


def chain(first):
    """Each struct after the first, as its own type."""
    names = {name.upper(): name for name in ffi.list_types()[0]}
    link = first.pNext
    while link != ffi.NULL:
        kind = ffi.string(ffi.cast("VkStructureType", ffi.cast("VkBaseOutStructure *", link).sType))
        struct = ffi.cast(f"{names['VK' + kind.removeprefix('VK_STRUCTURE_TYPE_').replace('_', '')]} *", link)
        yield struct
        link = struct.pNext


def assign(struct, values):
    for name in values.keys() & set(dir(struct)):
        setattr(struct, name, values[name])


class StandIn:
    def __init__(self):
        self.physical, self.work, self.is_lost, self.calls = None, 0, False, 0

    def __getattr__(self, name):
        """The devices that it shows are the numbers from 1 on, and all are the one real device."""
        found = getattr(real, name)
        if name == WANTED.get("no_memory"):
            return self.short_of_memory(found)
        if name.startswith("vkGetPhysicalDevice"):
            return lambda physical, *rest: found(self.physical, *rest)
        return found

    def short_of_memory(self, function):
        def limited(*arguments):
            self.calls += 1
            return (
                real.VK_ERROR_OUT_OF_DEVICE_MEMORY if self.calls >= WANTED["after"] else function(*arguments)
            )

        return limited

    def device_of(self, physical):
        return DEVICES[int(ffi.cast("uintptr_t", physical)) - 1]

    def vkCreateInstance(self, info, *rest):
        self.shows_devices = not WANTED.get("portability") or info[0].flags & 1
        return real.vkCreateInstance(info, *rest)

    def vkEnumeratePhysicalDevices(self, instance, count, items):
        found = ffi.new("VkPhysicalDevice *")
        real.vkEnumeratePhysicalDevices(instance, ffi.new("uint32_t *", 1), found)
        self.physical, count[0] = found[0], len(DEVICES) if self.shows_devices else 0
        for n in range(count[0] if items != ffi.NULL else 0):
            items[n] = ffi.cast("VkPhysicalDevice", n + 1)

    def vkEnumerateDeviceExtensionProperties(self, physical, layer, count, items):
        real.vkEnumerateDeviceExtensionProperties(self.physical, layer, count, items)
        if WANTED.get("portability") and items != ffi.NULL:
            items[0].extensionName = PORTABILITY

    def vkGetPhysicalDeviceProperties(self, physical, found):
        real.vkGetPhysicalDeviceProperties(self.physical, found)
        found[0].deviceName = self.device_of(physical)[0].encode()
        found[0].deviceType = real.VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU
        assign(found[0].limits, WANTED.get("limits", {}))

    def vkGetPhysicalDeviceProperties2(self, physical, found):
        real.vkGetPhysicalDeviceProperties2(self.physical, found)
        uuid = list(bytes.fromhex(self.device_of(physical)[1]))
        for struct in chain(found[0]):
            assign(struct, WANTED.get("properties", {}) | {"deviceUUID": uuid})

    def vkGetPhysicalDeviceFeatures2(self, physical, found):
        real.vkGetPhysicalDeviceFeatures2(self.physical, found)
        for struct in (found[0].features, *chain(found[0])):
            assign(struct, dict.fromkeys(WANTED.get("without", ()), 0))

    def vkGetPhysicalDeviceFormatProperties(self, physical, format_, found):
        real.vkGetPhysicalDeviceFormatProperties(self.physical, format_, found)
        for name in WANTED.get("formats", ()):
            found.optimalTilingFeatures &= ~getattr(real, f"VK_FORMAT_FEATURE_{name}_BIT")

    def vkCreateDevice(self, physical, info, *rest):
        log(f"device {' '.join(self.device_of(physical))}")
        names = [info[0].ppEnabledExtensionNames[n] for n in range(info[0].enabledExtensionCount)]
        others = [name for name in names if ffi.string(name) != PORTABILITY]
        if WANTED.get("portability") and len(others) == len(names):
            return real.VK_ERROR_INITIALIZATION_FAILED
        info[0].ppEnabledExtensionNames = kept = ffi.new("char *[]", others)
        info[0].enabledExtensionCount = len(kept)
        return real.vkCreateDevice(self.physical, info, *rest)

    def vkCreateShaderModule(self, device, info, *rest):
        self.opcodes, at = set(), 5
        while at < info[0].codeSize // 4:
            self.opcodes.add(opcode := info[0].pCode[at] & 0xFFFF)
            if opcode == WANTED.get("miscompiles", [None])[0]:
                ffi.cast("uint32_t *", info[0].pCode)[at] += WANTED["miscompiles"][1] - opcode
            at += info[0].pCode[at] >> 16
        if WANTED.get("mediump"):
            command = ["spirv-opt", "--convert-relaxed-to-half", "-", "-o", "-"]
            given = ffi.buffer(info[0].pCode, info[0].codeSize)[:]
            narrowed = subprocess.run(command, input=given, capture_output=True, check=True).stdout
            info[0].pCode, info[0].codeSize = ffi.cast("uint32_t *", ffi.from_buffer(narrowed)), len(narrowed)
        return real.vkCreateShaderModule(device, info, *rest)

    def vkCreateComputePipelines(self, device, cache, count, info, *rest):
        for required in chain(info[0].stage):
            log(f"subgroups of {required.requiredSubgroupSize}")
        return self.__getattr__("vkCreateComputePipelines")(device, cache, count, info, *rest)

    def vkCmdBeginRenderPass(self, commands, begin, contents):
        self.work = self.work or begin[0].renderArea.extent.height
        real.vkCmdBeginRenderPass(commands, begin, contents)

    def vkCmdSetScissor(self, commands, first, count, areas):
        self.work = areas[0].extent.height
        real.vkCmdSetScissor(commands, first, count, areas)

    def vkCmdDispatch(self, commands, x, y, z):
        self.vkCmdDispatchBase(commands, 0, 0, 0, x, y, z)

    def vkCmdDispatchBase(self, commands, *numbers):
        self.work = numbers[3] * numbers[4] * numbers[5]
        real.vkCmdDispatchBase(commands, *numbers)

    def vkQueueSubmit(self, queue, count, info, fence):
        work, self.work, limit = self.work, 0, WANTED.get("watchdog")
        if self.is_lost and WANTED.get("reports") != "never":
            return real.VK_ERROR_DEVICE_LOST
        if work:
            log(f"work {work}")
        if limit:
            time.sleep(0.5 * min(1, work / limit))
        is_faulty = work == WANTED.get("fault") or (work and WANTED.get("fault_in") in self.opcodes)
        if is_faulty or (limit and work > limit):
            self.is_lost = True
            # A soft reset kills the shader, and goes on with the commands after it.
            if WANTED.get("reports") != "later":
                info[0].commandBufferCount = 0
        return real.vkQueueSubmit(queue, count, info, fence)

    def vkWaitForFences(self, *arguments):
        code = real.vkWaitForFences(*arguments)
        return (
            real.VK_ERROR_DEVICE_LOST
            if self.is_lost and WANTED.get("reports", "at once") == "at once"
            else code
        )


vulkan.lib = StandIn()
