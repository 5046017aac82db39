// Has a work group and shared memory whose sizes are specialization constants.
#version 460
#extension GL_EXT_buffer_reference : require

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint EACH = 1;

layout(buffer_reference, std430) buffer Vector { vec4 value; };
layout(push_constant) uniform Push { layout(offset = 16) Vector vector; };

shared vec4 cells[gl_WorkGroupSize.x * EACH];

void main() {
    cells[gl_LocalInvocationIndex * EACH] = vector.value;
    barrier();
    if (gl_LocalInvocationIndex == 0) vector.value = cells[(gl_WorkGroupSize.x - 1) * EACH];
}
