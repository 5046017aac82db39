// Stores running results along axis 0, for each item of axis 1. Axis 0 may be cut into parts. Then one job stores only
// the total of each part, those are scanned, and another job starts each part from the total before it.
//variants: f32 f64(-DFLOAT64)
#version 460
#include "space.glsl"

layout(constant_id = 6) const uint LANES = 1;       // consecutive items that an invocation takes at each step
layout(constant_id = 7) const bool PACKETS = false; // whether they are a packet in both operands
layout(constant_id = 8) const uint AXIS = 0;        // along which neighbouring invocations lie
layout(constant_id = 9) const uint OP = 0;
layout(constant_id = 10) const uint TYPE = 0;
layout(constant_id = 11) const uint DTYPE = 0;
layout(constant_id = 12) const bool TOTALS = false;
#include "combine.glsl"

// CARRY holds a wide total for each part, along axis 0, and row. It is absent if there is one part.
const uint OUT = 0, IN = 1, CARRY = 2;
// TEAM is the log of the invocations that share a part, and the steps of each.
const uint TEAM = 0, PARTS = 1;

shared Bits sums[2 * GROUP];
Bits values[LANES];

void load(const uint first, const uint row) {
    const uint size = sizeOf(DTYPE);
    Packet packet;
    if (PACKETS) packet = loadPacket(addressIn(IN, size, first < count(0) ? first : 0, row), size * LANES);
    [[unroll]] for (uint lane = 0; lane < LANES; lane++) {
        Bits bits;
        if (PACKETS) bits = element(packet, size, lane);
        else bits = loadBits(addressIn(IN, size, min(first + lane, count(0) - 1), row), size);
        values[lane] = first + lane < count(0) ? widen(bits, DTYPE) : identity();
    }
}

void store(const uint first, const uint row, const Bits before) {
    const uint size = sizeOf(DTYPE);
    const bool whole = PACKETS && first + LANES <= count(0);
    Packet packet = emptyPacket();
    [[unroll]] for (uint lane = 0; lane < LANES; lane++) {
        const Bits bits = narrow(combine(before, values[lane]), DTYPE);
        if (PACKETS) packet = withElement(packet, size, lane, bits);
        if (!whole && first + lane < count(0)) storeBits(addressIn(OUT, size, first + lane, row), size, bits);
    }
    if (whole) storePacket(addressIn(OUT, size, first, row), size * LANES, packet);
}

void main() {
    const uint t = gl_LocalInvocationIndex, steps = extra(TEAM).y;
    const uvec2 threads = uvec2(1u << extra(TEAM).x, GROUP >> extra(TEAM).x);
    const uint fast = t & threads[AXIS] - 1, slow = t >> findMSB(threads[AXIS]), apart = AXIS == 0 ? 1 : threads.y;
    const uvec2 place = AXIS == 0 ? uvec2(fast, slow) : uvec2(slow, fast);
    const uint blocks = ceilDiv(count(1), threads.y), part = groupIndex() / blocks;
    if (part >= extra(PARTS).x) return;
    const uint wanted = (groupIndex() - part * blocks) * threads.y + place.y, row = min(wanted, count(1) - 1);

    Bits carry = identity();
    if (!TOTALS && part > 0) carry = loadBits(addressIn(CARRY, sizeOf(TYPE), part - 1, row), sizeOf(TYPE));
    const uint span = threads.x * LANES, end = min((part + 1) * steps * span, count(0));
    uint side = 0; // the half of sums in use; they alternate, so one barrier does for each exchange
    for (uint start = part * steps * span; start < end; start += span) {
        const uint first = start + place.x * LANES;
        load(first, row);
        [[unroll]] for (uint lane = 1; lane < LANES; lane++) values[lane] = combine(values[lane - 1], values[lane]);

        // Each exchange multiplies by 4 the invocations that a sum covers.
        Bits sum = values[LANES - 1], before = identity();
        for (uint reach = 1; reach < threads.x; reach *= 4) {
            sums[side + t] = sum;
            barrier();
            [[unroll]] for (uint i = 1; i < 4; i++) {
                if (place.x >= i * reach) sum = combine(compact(sums[side + t - i * reach * apart]), sum);
            }
            side ^= GROUP;
        }
        if (threads.x > 1) {
            sums[side + t] = sum;
            barrier();
            if (place.x > 0) before = compact(sums[side + t - apart]);
            sum = compact(sums[side + t + (threads.x - 1 - place.x) * apart]);
            side ^= GROUP;
        }
        if (!TOTALS && wanted == row) store(first, row, combine(carry, before));
        carry = combine(carry, sum);
    }
    if (TOTALS && wanted == row && place.x == 0) {
        storeBits(addressIn(CARRY, sizeOf(TYPE), part, row), sizeOf(TYPE), carry);
    }
}
