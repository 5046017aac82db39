#version 460
#extension GL_EXT_buffer_reference : require

layout(local_size_x = 128) in;
layout(buffer_reference, std430, buffer_reference_align = 4) buffer Floats { float at[]; };
layout(push_constant) uniform Push {
    layout(offset = 16) Floats x; // the first 16 bytes are the runtime's
    uint count;
};

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < count) x.at[i] *= x.at[i];
}
