#version 450
// Fetches whose place comes from the last texel fetched, and a query of the size.

layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler2D pattern;
layout(binding = 1) uniform Inputs {
    ivec2 drift;
    int hops;
};

void main() {
    ivec2 last = textureSize(pattern, 0) - 1;
    ivec2 at = ivec2(gl_FragCoord.xy) & ~3;
    ivec3 sum = ivec3(0);
    int taken = 0;
    do {
        ivec3 texel = ivec3(texelFetch(pattern, at & last, 0).rgb * 255.0 + 0.5);
        sum += texel;
        taken++;
        if (texel.g < 32) break;
        at = texel.bg + drift;
    } while (taken < hops);
    color = vec4(vec3(sum / taken) / 255.0, 1.0);
}
