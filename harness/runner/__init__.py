"""Our Vulkan runner. Only `protocol` is for the parent: the rest loads a driver, and runs in the child."""
