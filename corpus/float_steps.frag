#version 450
// Float comparisons, floor, fract, step and mix, on values that floats hold exactly.

layout(location = 0) out vec4 color;
layout(binding = 1) uniform Inputs {
    vec2 size;
    vec4 levels;
};

float terrace(float x) {
    float sum = 0.0;
    for (float scale = 4.0; scale <= 16.0; scale *= 2.0) {
        sum += step(levels.y, fract(x * scale)) / scale;
        if (sum > levels.x) break;
    }
    return sum;
}

void main() {
    vec2 place = floor(gl_FragCoord.xy) / size;
    vec2 folded = abs(place - levels.y);
    float edge = sign(folded.x - folded.y);
    float shade = mix(terrace(folded.x), terrace(folded.y), max(edge, 0.0));
    vec3 rgb = clamp(vec3(shade * 2.0, levels.z - folded.y, trunc(place.x * 4.0) * levels.w), 0.0, 1.0);
    color = vec4(floor(rgb * 240.0) / 255.0, 1.0);
}
