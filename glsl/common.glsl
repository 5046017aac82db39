// What every shader starts with: its arguments, its place in the grid, and access to memory by address.
#ifndef COMMON_GLSL
#define COMMON_GLSL

#extension GL_EXT_buffer_reference : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require

// The backend sets the first four specialization constants. A shader's own start at 4. Vulkan lets none be the length
// of an array in a block, so the linker makes a plain constant of PUSH_WORDS.
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint TRAITS = 0;     // what probe.comp found
layout(constant_id = 2) const uint PUSH_WORDS = 1; // room for arguments among the push constants
layout(constant_id = 3) const bool PUSHED = false; // whether they are there, or in the parameter block

const uint GROUP = gl_WorkGroupSize.x;
const bool FUSED_FMA = (TRAITS & 1u) != 0;   // fma rounds once
const bool NATIVE_HALF = (TRAITS & 2u) != 0; // packHalf2x16 rounds to nearest even, and denormals survive
const bool NATIVE_EXP = (TRAITS & 4u) != 0;  // exp2 is as close as our own polynomial need be

layout(buffer_reference, std430, buffer_reference_align = 16) readonly restrict buffer Params { uint words[]; };
layout(buffer_reference, std430, buffer_reference_align = 4) readonly restrict buffer TwoParams { uvec2 words; };
layout(buffer_reference, std430, buffer_reference_align = 16) buffer Status { uint code; };
layout(push_constant, std430) uniform Push {
    Params params;
    Status status;
    uint words[PUSH_WORDS];
} push;

// arg returns a word of the job's arguments, and argPair and arg64 two.
uint arg(const uint i) {
    if (PUSHED) return push.words[i];
    return push.params.words[i];
}

uvec2 argPair(const uint i) {
    if (PUSHED) return uvec2(push.words[i], push.words[i + 1]);
    return TwoParams(uint64_t(push.params) + 4 * i).words;
}
uint64_t arg64(const uint i) { return packUint2x32(argPair(i)); }

// groupIndex numbers the work groups of an api.Grid. There may be a few more than were asked for.
uint groupIndex() {
    return (gl_WorkGroupID.z * gl_NumWorkGroups.y + gl_WorkGroupID.y) * gl_NumWorkGroups.x + gl_WorkGroupID.x;
}

uint ceilDiv(const uint n, const uint d) { return (n + d - 1) / d; }

// divideBy returns n / size, for n < 2^31, given the multiplier that the host worked out for that size.
uint divideBy(const uint n, const uint size, const uint multiplier) {
    uint high, low;
    umulExtended(n, multiplier, high, low);
    return (high + n) >> (findMSB(size - 1) + 1);
}

// Bits is an element as it lies in memory, in the low bytes. A Packet is up to 16 bytes of consecutive elements.
#define Bits uvec2
#define Packet uvec4

layout(buffer_reference, std430, buffer_reference_align = 1) buffer Memory1 { uint8_t value; };
layout(buffer_reference, std430, buffer_reference_align = 2) buffer Memory2 { uint16_t value; };
layout(buffer_reference, std430, buffer_reference_align = 4) buffer Memory4 { uint value; };
layout(buffer_reference, std430, buffer_reference_align = 8) buffer Memory8 { uvec2 value; };
layout(buffer_reference, std430, buffer_reference_align = 16) buffer Memory16 { uvec4 value; };

// A shader that never reads what it writes may define PURE_LOADS, which lets the driver move its loads freely.
#ifdef PURE_LOADS
#define SOURCE_OF(n, type) \
    layout(buffer_reference, std430, buffer_reference_align = n) readonly restrict buffer Source##n { type value; };
SOURCE_OF(1, uint8_t)
SOURCE_OF(2, uint16_t)
SOURCE_OF(4, uint)
SOURCE_OF(8, uvec2)
SOURCE_OF(16, uvec4)
#define LOAD(n, address) Source##n(address).value
#else
#define LOAD(n, address) Memory##n(address).value
#endif

// Addresses are multiples of the size that is loaded or stored.
Bits loadBits(const uint64_t address, const uint size) {
    if (size == 1) return Bits(uint(LOAD(1, address)), 0);
    if (size == 2) return Bits(uint(LOAD(2, address)), 0);
    if (size == 4) return Bits(LOAD(4, address), 0);
    return LOAD(8, address);
}

void storeBits(const uint64_t address, const uint size, const Bits bits) {
    if (size == 1) Memory1(address).value = uint8_t(bits.x);
    else if (size == 2) Memory2(address).value = uint16_t(bits.x);
    else if (size == 4) Memory4(address).value = bits.x;
    else Memory8(address).value = bits;
}

Packet loadPacket(const uint64_t address, const uint size) {
    if (size == 16) return LOAD(16, address);
    return Packet(loadBits(address, size), 0, 0);
}

void storePacket(const uint64_t address, const uint size, const Packet packet) {
    if (size == 16) Memory16(address).value = packet;
    else storeBits(address, size, packet.xy);
}

// element returns one element of a packet, whose elements have the given size.
Bits element(const Packet packet, const uint size, const uint lane) {
    if (size == 8) return lane == 0 ? packet.xy : packet.zw;
    const uint word = packet[lane * size / 4 % 4];
    return Bits(size == 4 ? word : bitfieldExtract(word, int(lane * size % 4 * 8), int(size * 8)), 0);
}

// withElement sets an element that was zero.
Packet withElement(const Packet packet, const uint size, const uint lane, const Bits bits) {
    if (size == 8) return lane == 0 ? Packet(bits, packet.zw) : Packet(packet.xy, bits);
    Packet result = packet;
    result[lane * size / 4 % 4] |= bits.x << (lane * size % 4 * 8);
    return result;
}

Packet emptyPacket() { return Packet(0); }

#endif
