#version 450
// Swizzles on both sides of assignments, and components chosen at run time.

layout(location = 0) out vec4 color;
layout(binding = 1) uniform Inputs {
    ivec4 base;
    int turns;
};

void main() {
    ivec2 at = ivec2(gl_FragCoord.xy);
    ivec4 v = base + at.xyyx;
    for (int turn = 0; turn < turns; turn++) {
        int lane = (at.x >> 5) + (at.y >> 5) + turn & 3;
        v[lane] = 255 - (v[3 - lane] & 255);
        v.wx = v.xw;
        v.yz += ivec2(v.w >> 3, turn);
        v = v.x > v.z ? v.yzwx : ivec4(v.zy, base.xw);
    }
    color = vec4(vec3(v.xzw & 255) / 255.0, 1.0);
}
