#version 450
// Values that trade places on every trip round a loop: Euclid's algorithm, extended.
// SPIR-V: 1.3

layout(location = 0) out vec4 color;
layout(binding = 1) uniform Inputs {
    int shift;
    ivec2 origin;
};

void main() {
    ivec2 at = (ivec2(gl_FragCoord.xy) >> shift) + origin;
    int a = at.x, b = at.y;
    int x = 1, next_x = 0;
    int trips = 0;
    while (b > 0) {
        int quotient = a / b;
        int rest = a - quotient * b;
        a = b;
        b = rest;
        int later_x = x - quotient * next_x;
        x = next_x;
        next_x = later_x;
        trips++;
    }
    color = vec4(vec3(trips * 28, min(a * 24, 255), 128 + clamp(x * 4, -128, 127)) / 255.0, 1.0);
}
