// Multiplies words by a constant and adds the first parameter. A zero among them is reported, with its position.
#version 460
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require

layout(local_size_x = 64) in;
layout(constant_id = 0) const uint FACTOR = 1;

layout(buffer_reference, std430, buffer_reference_align = 4) buffer Words { uint at[]; };
layout(buffer_reference, std430, buffer_reference_align = 8) buffer Status { uint code; int64_t value; };
layout(push_constant) uniform Push {
    Words params;
    uint64_t status;
    Words to, from;
    uint count;
};

void main() {
    const uint i = gl_GlobalInvocationID.x;
    if (i >= count) return;
    if (from.at[i] == 0 && status != 0) {
        Status(status).code = 1;
        Status(status).value = i;
    }
    to.at[i] = from.at[i] * FACTOR + params.at[0];
}
