#version 450
// Local copies of a block's arrays, which are built part by part, passed on, and indexed by the pixel.

layout(location = 0) out vec4 color;
layout(binding = 1) uniform Inputs {
    ivec4 rows[3];
    mat2 turns[2];
};

ivec4 kept[3];

int pick(ivec4 from[3], int n) {
    return from[n % 3][n & 3];
}

void main() {
    ivec2 at = ivec2(gl_FragCoord.xy) / 4;
    ivec4 copy[3] = ivec4[3](rows[0], rows[1], rows[2]);
    ivec4 reversed[3] = ivec4[3](rows[2], rows[1], rows[0]);
    mat2 own[2] = mat2[2](mat2(turns[0][0], turns[0][1]), mat2(turns[1][0], turns[1][1]));
    kept = copy;
    kept[at.y % 3].y += at.x;
    vec2 turned = own[at.x & 1] * vec2(at);
    int mixed = copy[at.x % 3].z + reversed[at.y % 3].x + pick(copy, at.x + at.y);
    color = vec4(vec3(mixed & 255, kept[1].y & 255, int(turned.x + turned.y) & 255) / 255.0, 1.0);
}
