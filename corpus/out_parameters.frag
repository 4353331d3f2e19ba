#version 450
// Calls three deep, with in, out and inout parameters and a private variable.

layout(location = 0) out vec4 color;
layout(binding = 1) uniform Inputs {
    ivec3 bounds;
};

int swaps = 0;

void order(inout int low, inout int high) {
    if (low <= high) return;
    int kept = low;
    low = high;
    high = kept;
    swaps++;
}

void sort3(inout ivec3 values, out int range) {
    order(values.x, values.y);
    order(values.y, values.z);
    order(values.x, values.y);
    range = values.z - values.x;
}

bool is_narrow(in ivec3 values, out int middle) {
    int range;
    sort3(values, range);
    middle = values.y;
    return range < bounds.x;
}

void main() {
    ivec2 at = ivec2(gl_FragCoord.xy);
    int first, second = bounds.z;
    bool both = is_narrow(ivec3(at, bounds.y), first) && is_narrow(ivec3(at.x ^ at.y, at), second);
    color = vec4(vec3(first, swaps * 40, both ? 255 : second) / 255.0, 1.0);
}
