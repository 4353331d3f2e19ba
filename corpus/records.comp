#version 450
// Structs with padding in a buffer, copied whole, and the length of a runtime array.

layout(local_size_x = 2, local_size_y = 2) in;

struct Ball {
    ivec3 place;
    int bounces;
    ivec2 speed;
};

layout(std430, binding = 0) buffer Data {
    Ball balls[];
};
layout(binding = 1) uniform Inputs {
    ivec2 walls;
    int ticks;
};

Ball moved(Ball ball) {
    for (int axis = 0; axis < 2; axis++) {
        int next = ball.place[axis] + ball.speed[axis];
        if (next < 0 || next > walls[axis]) {
            ball.speed[axis] = -ball.speed[axis];
            ball.bounces++;
            continue;
        }
        ball.place[axis] = next;
    }
    return ball;
}

void main() {
    uint me = gl_WorkGroupID.y * 4u + gl_LocalInvocationIndex;
    if (me >= uint(balls.length())) return;
    Ball ball = balls[me];
    for (int tick = 0; tick < ticks; tick++) ball = moved(ball);
    ball.place.z = balls.length();
    balls[me] = ball;
}
