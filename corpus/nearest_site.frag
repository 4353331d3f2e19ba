#version 450
// Arrays of structs, passed and returned by value: a Voronoi diagram.
// SPIR-V: 1.3

layout(location = 0) out vec4 color;
layout(binding = 1) uniform Inputs {
    ivec2 stride;
    int sites;
};

struct Site {
    ivec2 place;
    ivec3 paint;
};

struct Match {
    Site site;
    int distances[2];
};

Match closer(Match best, Site site, ivec2 at) {
    ivec2 away = abs(site.place - at);
    int squared = away.x * away.x + away.y * away.y;
    if (squared < best.distances[0]) return Match(site, int[](squared, best.distances[0]));
    best.distances[1] = min(best.distances[1], squared);
    return best;
}

void main() {
    Site all[8];
    for (int n = 0; n < 8; n++) {
        all[n] = Site((stride * (n + 1) * (n + 2)) & 255, ivec3(60 + n * 25, 220 - n * 20, 90 + (n & 3) * 50));
    }
    Match best = Match(all[0], int[](1 << 20, 1 << 20));
    for (int n = 0; n < sites; n++) best = closer(best, all[n], ivec2(gl_FragCoord.xy));
    bool is_border = best.distances[1] - best.distances[0] < 300;
    color = vec4(vec3(is_border ? ivec3(20) : best.site.paint) / 255.0, 1.0);
}
