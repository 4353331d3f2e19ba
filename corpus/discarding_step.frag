#version 450
// A loop whose step calls functions that may discard, and a return from inside a loop.

layout(location = 0) out vec4 color;
layout(binding = 1) uniform Inputs {
    ivec3 limits;
};

int next(int value, int stride) {
    if (value * stride > limits.x) discard;
    return value + stride;
}

void count(inout int trips) {
    if (++trips > limits.z) discard;
}

int first_multiple(int start, int of) {
    int value = start, square;
    do {
        if (value % of == 0) return value;
        square = value * value;
    } while (++value < start + 3);
    return square & 63;
}

void main() {
    ivec2 at = ivec2(gl_FragCoord.xy) / 8;
    int total = 0, trips = 0;
    for (int n = at.x; n < at.x + limits.y; n = next(n, 1 + (at.y & 3)), count(trips)) {
        if ((n & 3) == 1) continue;
        total += first_multiple(n + at.y, 5);
    }
    color = vec4(vec3(total & 255, trips * 30, at.y * 7) / 255.0, 1.0);
}
