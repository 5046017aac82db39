// What the shaders of attention share: their operands, and the way from a product of a query and a key to its weight.
// Offsets within an operand fit in 31 bits. A grid has the heads along y and the batch along z.
//linkable
#ifndef ATTENTION_GLSL
#define ATTENTION_GLSL
#define PURE_LOADS
#include "dtype.glsl"

layout(constant_id = 4) const uint DTYPE = FLOAT32; // of Q, K and V
layout(constant_id = 5) const uint OUT_DTYPE = FLOAT32;
layout(constant_id = 6) const uint MASK_DTYPE = 0; // or 0 for no mask
layout(constant_id = 7) const bool WHOLE = false;  // whether the rows of Q, K, V and the output are whole packets
const uint SIZE = DTYPE == FLOAT32 ? 4 : 2;

// The operands, each an address and four strides.
const uint Q = 0, K = 1, V = 2, OUT = 3, MASK = 4;
uint strideOf(const uint k, const uint dim) { return arg(6 * k + 2 + dim); }

// The arguments after them. The shader's own start at OWN.
const uint MEMBERS = 30; // query heads to a key head, and the multiplier of that
uint queries() { return arg(32); }
uint keys() { return arg(33); }
uint widthOf(const uint k) { return arg(k < V ? 34 : 35); }
float scale() { return uintBitsToFloat(arg(36)); }
bool causal() { return arg(37) != 0; }
const uint OWN = 38;

// addressIn returns the address of an element of the work group's head.
uint64_t addressIn(const uint k, const uint size, const uint row, const uint column) {
    const uint head = k == K || k == V ? divideBy(gl_WorkGroupID.y, arg(MEMBERS), arg(MEMBERS + 1)) : gl_WorkGroupID.y;
    const uint offset = gl_WorkGroupID.z * strideOf(k, 0) + head * strideOf(k, 1) + row * strideOf(k, 2);
    return arg64(6 * k) + uint64_t(offset + column * (WHOLE && k != MASK ? 1 : strideOf(k, 3))) * size;
}

// fetch returns n elements of a row of Q, K or V, with zeros for those that do not exist.
Packet fetch(const uint k, const uint row, const uint column, const uint n) {
    const bool exists = row < (k == Q ? queries() : keys());
    Packet packet = emptyPacket();
    if (WHOLE) {
        const uint64_t address = addressIn(k, SIZE, row, column);
        if (all(bvec2(exists, column < widthOf(k)))) packet = loadPacket(address, n * SIZE);
        return packet;
    }
    [[unroll]] for (uint i = 0; i < n; i++) {
        Bits bits = Bits(0);
        if (all(bvec2(exists, column + i < widthOf(k)))) bits = loadBits(addressIn(k, SIZE, row, column + i), SIZE);
        packet = withElement(packet, SIZE, i, bits);
    }
    return packet;
}

float valueOf(const Packet packet, const uint i) { return from_float32(widen(element(packet, SIZE, i), DTYPE)); }

// biasOf returns what the mask adds to a score. Queries and keys past the last stand for it.
float biasOf(const uint query, const uint key) {
    if (MASK_DTYPE == 0) return 0.0;
    const uint size = sizeOf(MASK_DTYPE);
    const Bits bits = loadBits(addressIn(MASK, size, min(query, queries() - 1), min(key, keys() - 1)), size);
    if (MASK_DTYPE == BOOL) return bits.x != 0 ? 0.0 : -INF;
    return from_float32(widen(bits, MASK_DTYPE));
}

// keysSeen returns how many keys a query sees.
uint keysSeen(const uint query) { return causal() ? min(query + 1, keys()) : keys(); }

// weightOf returns the weight of a score, beside a peak that is no lower.
float weightOf(const float score, const float peak) {
    precise float below = score - (peak == -INF ? 0.0 : peak);
    return exp(below);
}

// inverseOf returns what normalizes weights of a total. A query that sees no key gives zeros.
float inverseOf(const float total) { return total == 0.0 ? 0.0 : 1.0 / total; }

Bits resultOf(const float x) { return narrow(bits_float32(x), OUT_DTYPE); }

#endif
