#version 450
// discard in a loop, in a function: Sierpinski's carpet.
// SPIR-V: 1.3

layout(location = 0) out vec4 color;
layout(binding = 1) uniform Inputs {
    int side;
    int depth;
};

int punch(ivec2 at) {
    int corners = 0;
    for (int level = 0; level < depth; level++, at /= 3) {
        ivec2 digit = at % 3;
        if (digit == ivec2(1)) discard;
        if (digit.x != 1 && digit.y != 1) corners++;
    }
    return corners;
}

void main() {
    ivec2 at = ivec2(gl_FragCoord.xy);
    if (max(at.x, at.y) >= side) discard;
    int corners = punch(at);
    color = vec4(vec3(255 - corners * 30, 80 + corners * 30, 140) / 255.0, 1.0);
}
