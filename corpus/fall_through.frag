#version 450
// A switch whose cases fall through, inside a loop: a small machine runs each pixel's bits.
// SPIR-V: 1.3

layout(location = 0) out vec4 color;
layout(binding = 1) uniform Inputs {
    ivec3 start;
    int steps;
};

void main() {
    ivec2 at = ivec2(gl_FragCoord.xy);
    int program = (at.x >> 2) | (at.y >> 2) << 6;
    ivec3 state = start;
    for (int step = 0; step < steps; step++, program >>= 3) {
        switch (program & 7) {
        case 0:
            state.x += 40;
        case 1:
            state.y += state.x >> 2;
            break;
        case 2:
            if (state.z > 128) continue;
        case 5:
            state = state.yzx;
        default:
            state.z ^= 90;
            break;
        case 6:
        case 7:
            state.x = 255 - state.x;
        }
        state &= 255;
    }
    color = vec4(vec3(state) / 255.0, 1.0);
}
