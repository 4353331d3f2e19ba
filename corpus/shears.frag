#version 450
// Products, transposes and columns of matrices. Every entry is a small whole number.

layout(location = 0) out vec4 color;
layout(binding = 1) uniform Inputs {
    mat2 shear;
    mat3 mixer;
    int rounds;
};

void main() {
    vec2 at = floor(gl_FragCoord.xy / 8.0) - 16.0;
    mat2 total = mat2(1.0);
    for (int n = 0; n < rounds; n++) total = (n & 1) == 0 ? total * shear : transpose(shear) * total;
    vec2 moved = total * at;
    mat3x2 spread = outerProduct(moved, vec3(1.0, 2.0, 3.0));
    spread[int(at.x + 16.0) % 3] = at * total;
    vec3 mixed = mixer * (vec2(1.0, -1.0) * spread) + dot(at, at);
    color = vec4(vec3(ivec3(mixed) & 255) / 255.0, 1.0);
}
