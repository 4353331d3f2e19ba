#version 450
// Atomics on shared memory and on a buffer. No result depends on their order.
// SPIR-V: 1.3

layout(local_size_x = 16) in;
layout(std430, binding = 0) buffer Data {
    uint bins[8];
    uint largest;
    uint seen;
    uint samples[];
};
layout(binding = 1) uniform Inputs {
    uint width;
};

shared uint counts[8];

void main() {
    uint me = gl_LocalInvocationIndex;
    if (me < 8u) counts[me] = 0u;
    barrier();
    uint value = samples[gl_GlobalInvocationID.x];
    atomicAdd(counts[min(value / width, 7u)], 1u);
    if ((value & 1u) == 0u) {
        atomicMax(largest, value);
    } else {
        atomicOr(seen, 1u << (value & 31u));
    }
    barrier();
    if (me < 8u && counts[me] > 0u) atomicAdd(bins[me], counts[me]);
}
