#version 460
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require

layout(local_size_x = 64) in;

layout(buffer_reference, buffer_reference_align = 4) buffer Numbers { uint at[]; };

// The runtime fills the first two fields of every shader's push constants. The rest is Job.Push.
layout(push_constant) uniform Push {
    uint64_t params, status;
    Numbers numbers, steps;
    uint count, limit;
};

void main() {
    uint group = (gl_WorkGroupID.z * gl_NumWorkGroups.y + gl_WorkGroupID.y) * gl_NumWorkGroups.x + gl_WorkGroupID.x;
    uint i = group * 64 + gl_LocalInvocationID.x;
    if (i >= count) {
        return;
    }
    uint taken = 0;
    for (uint n = numbers.at[i]; n > 1 && taken < limit; taken++) {
        n = n % 2 == 0 ? n / 2 : 3 * n + 1;
    }
    steps.at[i] = taken;
}
