#version 450
// Nested loops that are left by break, continue and return: factors of a cell's number.
// SPIR-V: 1.3

layout(location = 0) out vec4 color;
layout(binding = 1) uniform Inputs {
    ivec2 cell;
    int limit;
};

ivec2 factors(int number) {
    for (int a = 2; a < limit; a++) {
        if (a * a > number) break;
        if (a > 2 && (a & 1) == 0) continue;
        for (int b = number / a; b >= a; b--) {
            if (a * b < number) break;
            if (a * b == number) return ivec2(a, b);
        }
    }
    return ivec2(1, number);
}

void main() {
    ivec2 at = ivec2(gl_FragCoord.xy) / cell;
    ivec2 found = factors(at.y * 16 + at.x + 2);
    ivec3 rgb = found.x == 1 ? ivec3(250, 200, 60) : ivec3(found.x * 18, found.y & 127, 150);
    color = vec4(vec3(rgb) / 255.0, 1.0);
}
