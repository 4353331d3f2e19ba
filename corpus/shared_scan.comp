#version 450
// Shared memory and barriers in a loop: prefix sums of each workgroup's numbers.
// SPIR-V: 1.3

layout(local_size_x = 16) in;
layout(std430, binding = 0) buffer Data {
    int numbers[];
};
layout(binding = 1) uniform Inputs {
    int size;
};

shared int sums[2][16];

void main() {
    int me = int(gl_LocalInvocationID.x);
    int side = 0;
    sums[side][me] = numbers[gl_GlobalInvocationID.x];
    barrier();
    for (int reach = 1; reach < size; reach *= 2) {
        int sum = sums[side][me];
        if (me >= reach) sum += sums[side][me - reach];
        side = 1 - side;
        sums[side][me] = sum;
        barrier();
    }
    numbers[gl_GlobalInvocationID.x] = sums[side][me];
}
