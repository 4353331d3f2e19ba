#version 450
// A long loop with a data-dependent exit, in signed fixed point: a Julia set.
// SPIR-V: 1.3

layout(location = 0) out vec4 color;
layout(binding = 1) uniform Inputs {
    ivec2 seed;
    int rounds;
};

ivec2 squared(ivec2 z) {
    return ivec2(z.x * z.x - z.y * z.y, 2 * z.x * z.y) >> 10;
}

void main() {
    ivec2 z = (ivec2(gl_FragCoord.xy) - 128) * 12;
    int n = 0;
    while (n < rounds && z.x * z.x + z.y * z.y < 4 << 20) {
        z = squared(z) + seed;
        n++;
    }
    ivec3 rgb = n == rounds ? ivec3(16, 16, 48) : min(n * ivec3(14, 9, 4) + ivec3(0, 20, 70), 255);
    color = vec4(vec3(rgb) / 255.0, 1.0);
}
