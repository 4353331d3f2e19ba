#version 450
// A barrier in a called function, after branches that only some invocations take.
// SPIR-V: 1.3

layout(local_size_x = 8) in;
layout(std430, binding = 0) coherent buffer Data {
    uint keys[16];
};
layout(binding = 1) uniform Inputs {
    uint phases;
};

shared uint row[16];

void exchange(uint left) {
    if (left + 1u < 16u && row[left] > row[left + 1u]) {
        uint larger = row[left];
        row[left] = row[left + 1u];
        row[left + 1u] = larger;
    }
    barrier();
}

void main() {
    uint me = gl_LocalInvocationIndex;
    row[me] = keys[me];
    row[me + 8u] = keys[me + 8u];
    barrier();
    for (uint phase = 0u; phase < phases; phase++) exchange(2u * me + (phase & 1u));
    keys[2u * me] = row[2u * me];
    keys[2u * me + 1u] = row[2u * me + 1u];
}
