#version 450
// Samples with an implicit level, an explicit one and an offset, at the centres of texels.

layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler2D pattern;
layout(binding = 1) uniform Inputs {
    vec2 size;
    int tile;
};

vec4 mirrored(vec2 place) {
    return textureLod(pattern, 1.0 - place, 0.0).bgra;
}

void main() {
    vec2 place = gl_FragCoord.xy / size;
    vec4 plain = texture(pattern, place);
    vec4 shifted = textureOffset(pattern, place.yx, ivec2(3, -2));
    ivec2 cell = ivec2(gl_FragCoord.xy) / tile;
    if (((cell.x + cell.y) & 1) == 0) {
        color = plain;
    } else if (cell.x > cell.y) {
        color = mirrored(place);
    } else {
        color = max(plain, shifted.gbra);
    }
}
