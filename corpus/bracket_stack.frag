#version 450
// An array indexed by a moving top, with pushes and pops in branches.
// SPIR-V: 1.3

layout(location = 0) out vec4 color;
layout(binding = 1) uniform Inputs {
    int symbols;
    ivec2 weights;
};

void main() {
    ivec2 at = ivec2(gl_FragCoord.xy) >> 3;
    int text = at.x | at.y << 5;
    int stack[10] = int[](0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
    int top = 0, widest = 0, unmatched = 0;
    for (int n = 0; n < symbols; n++) {
        if ((text >> n & 1) == 1) {
            stack[top++] = n;
        } else if (top > 0) {
            widest = max(widest, n - stack[--top]);
        } else {
            unmatched++;
        }
    }
    color = vec4(vec3(widest * weights.x, top * weights.y, 255 - unmatched * 22) / 255.0, 1.0);
}
