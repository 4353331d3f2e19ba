#version 450
// Counting, finding, reversing and moving bits.
// SPIR-V: 1.3

layout(location = 0) out vec4 color;
layout(binding = 1) uniform Inputs {
    uvec2 masks;
    int width;
};

uint spread(uint bits) {
    bits = (bits | bits << 4) & 0x0f0fu;
    bits = (bits | bits << 2) & masks.x;
    return (bits | bits << 1) & masks.y;
}

void main() {
    uvec2 at = uvec2(gl_FragCoord.xy);
    uint morton = spread(at.x) | spread(at.y) << 1;
    uint gray = morton ^ morton >> 1;
    uint red = bitfieldReverse(gray) >> 24;
    uint green = uint(bitCount(gray)) * 15u;
    uint blue = bitfieldInsert(bitfieldExtract(morton, 9, width), uint(findMSB(gray | 1u)), 4, 4);
    if (findLSB(morton) > width) red = ~red & 255u;
    color = vec4(vec3(red, green, blue & 255u) / 255.0, 1.0);
}
