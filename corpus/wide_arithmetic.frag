#version 450
// Carries, borrows and the high halves of products.

layout(location = 0) out vec4 color;
layout(binding = 1) uniform Inputs {
    uvec2 multiplier;
    int rounds;
};

uvec2 add(uvec2 a, uvec2 b) {
    uint carry;
    uint low = uaddCarry(a.x, b.x, carry);
    return uvec2(low, a.y + b.y + carry);
}

uvec2 times(uvec2 a, uvec2 b) {
    uint high, low;
    umulExtended(a.x, b.x, high, low);
    return uvec2(low, high + a.x * b.y + a.y * b.x);
}

void main() {
    uvec2 at = uvec2(gl_FragCoord.xy) / 16u;
    uvec2 state = at;
    for (int n = 0; n < rounds; n++) state = add(times(state, multiplier), ~at.yx);
    uint borrow;
    uint gap = usubBorrow(state.y, state.x, borrow);
    color = vec4(vec3(state.y >> 24, gap >> 25, 100u + borrow * 120u) / 255.0, 1.0);
}
