#version 450
// Floats taken apart as bits, and values packed and unpacked.

layout(location = 0) out vec4 color;
layout(binding = 1) uniform Inputs {
    float scale;
    uint bias;
};

void main() {
    uvec2 at = uvec2(gl_FragCoord.xy) + 1u;
    uvec2 bits = floatBitsToUint(vec2(at) * scale);
    uvec2 exponents = (bits >> 23) - bias;
    vec2 halves = unpackHalf2x16(packHalf2x16(vec2(at)));
    int exponent;
    float fraction = frexp(halves.x, exponent);
    float power = uintBitsToFloat(bits.y & 0x7f800000u);
    uint red = uint(ldexp(fraction, 7));
    uint blue = exponent > 4 && power > 8.0 ? bits.y >> 15 & 255u : 40u;
    color = unpackUnorm4x8(red | (exponents.x + exponents.y) * 14u << 8 | blue << 16 | 255u << 24);
}
