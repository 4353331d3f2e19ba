#version 450
// Chains of && and || with side effects, and vectors of booleans.
// SPIR-V: 1.3

layout(location = 0) out vec4 color;
layout(binding = 1) uniform Inputs {
    ivec2 centre;
    ivec3 radii;
};

int asked = 0;

bool within(ivec2 at, int radius) {
    asked++;
    return at.x * at.x + at.y * at.y < radius * radius;
}

void main() {
    ivec2 at = ivec2(gl_FragCoord.xy) - centre;
    bool ring = within(at, radii.z) && !within(at, radii.y) || within(at, radii.x);
    bool lobe = within(at - 48, radii.y) ^^ (at.x < 0 || within(at + 48, radii.y));
    bvec3 flags = bvec3(ring, lobe, all(lessThan(abs(at), radii.yz)));
    ivec3 rgb = mix(ivec3(30, 40, 70), ivec3(240, 170, 210), flags);
    if (!any(flags)) rgb += asked * 12;
    color = vec4(vec3(rgb) / 255.0, 1.0);
}
