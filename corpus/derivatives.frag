#version 450
// Derivatives of whole numbers, taken before and after divergent branches.

layout(location = 0) out vec4 color;
layout(binding = 1) uniform Inputs {
    ivec2 period;
};

float height(ivec2 at) {
    ivec2 wave = abs(at % period - period / 2);
    if (wave.x > wave.y) return float(wave.x * 3);
    return float(wave.y * wave.y / 4);
}

void main() {
    ivec2 at = ivec2(gl_FragCoord.xy);
    float here = height(at);
    int across = int(dFdxFine(here));
    if (across < 0) here += 8.0;
    int down = int(dFdyFine(here));
    color = vec4(vec3(clamp(ivec3(128 + across * 12, 128 + down * 8, int(here)), 0, 255)) / 255.0, 1.0);
}
