#version 450
// Subgroup votes, ballots and sums. No result depends on the size of a subgroup.
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_vote : require

layout(local_size_x = 32) in;
layout(std430, binding = 0) buffer Data {
    uint total;
    uint large;
    uint values[32];
};
layout(binding = 1) uniform Inputs {
    uint threshold;
};

void main() {
    uint value = values[gl_LocalInvocationIndex];
    bool is_large = value > threshold;
    uint sum = subgroupAdd(value);
    uint count = subgroupBallotBitCount(subgroupBallot(is_large));
    uint before = subgroupInclusiveAdd(value) - subgroupExclusiveAdd(value);
    bool is_sound = subgroupAny(is_large) == (count > 0u) && subgroupMax(value) >= subgroupBroadcastFirst(value);
    if (subgroupElect()) {
        atomicAdd(total, sum);
        atomicAdd(large, count);
    }
    values[gl_LocalInvocationIndex] = is_sound ? before * 2u + uint(is_large) : 0u;
}
