// Combines elements into an output at offsets that are data. Only elements that differ along axis 0 alone can meet.
// Nothing depends on the order in which invocations run. There are three methods:
//
//   WALK         An invocation takes an item of axis 1 and goes through axis 0 in order.
//   CLEAR, CLAIM and WRITE, for Replace: each element raises its target's claim to its own item, and the last writes.
//   SUMMARIZE and APPLY: axis 0 has been sorted by target, and the invocation at the head of each run of equal targets
//                combines the run. It skips ahead by summaries: level n holds, for each aligned block of FAN^n sorted
//                elements, the combination of the run with which the block starts.
//variants: f32 f64(-DFLOAT64)
#version 460
#include "space.glsl"

layout(constant_id = 6) const uint STAGE = 0;
layout(constant_id = 7) const uint AXIS = 0; // along which neighbouring invocations lie
layout(constant_id = 8) const uint OP = 0;
layout(constant_id = 9) const uint TYPE = 0;
layout(constant_id = 10) const uint DTYPE = 0;
layout(constant_id = 11) const uint KEY_SIZE = 8;
#include "combine.glsl"

const uint WALK = 0, CLEAR = 1, CLAIM = 2, WRITE = 3, SUMMARIZE = 4, APPLY = 5;
// Once sorted, OFFSETS counts from item 0 of axis 0, and ORDER has the item that each element was.
const uint OUT = 0, IN = 1, OFFSETS = 2, ORDER = 3;
// WINDOW and LENGTH are the output's window. SCRATCH is the address of the claims, or of the summaries. LEVEL is the
// level to summarize, or one more than the last; and the invocations along axis 0. STARTS, and one more extra for each
// level, is where that level starts in SCRATCH.
const uint WINDOW = 0, LENGTH = 1, SCRATCH = 2, LEVEL = 3, STARTS = 4;
const uint FAN_BITS = 5;

Bits keyAt(const uint item, const uint row) { return loadBits(addressIn(OFFSETS, KEY_SIZE, item, row), KEY_SIZE); }

// target finds the position in the window that lies a key's elements after an item, if there is one.
bool target(const Bits key, const uint item, const uint row, out uint64_t position) {
    const int64_t offset = KEY_SIZE == 8 ? from_int64(key) : extend(from_int32(key));
    const uint size = sizeOf(DTYPE);
    position = (addressIn(OUT, size, item, row) - extra64(WINDOW) >> findMSB(size)) + uint64_t(offset);
    return offset >= 0 && position < extra64(LENGTH);
}

Bits valueAt(const uint item, const uint row) {
    return widen(loadBits(addressIn(IN, sizeOf(DTYPE), item, row), sizeOf(DTYPE)), DTYPE);
}

void update(const uint64_t position, const Bits value) {
    const uint size = sizeOf(DTYPE);
    const uint64_t address = extra64(WINDOW) + position * size;
    storeBits(address, size, narrow(combine(widen(loadBits(address, size), DTYPE), value), DTYPE));
}

uint64_t summaryAt(const uint level, const uint item, const uint row) {
    const uint64_t block = item >> FAN_BITS * level;
    return extra64(SCRATCH) + (extra64(STARTS + level - 1) + block * count(1) + row) * sizeOf(TYPE);
}

// run combines the sorted elements from first on that share its key, up to end, using the levels below LEVEL.
Bits run(const uint first, const uint end, const uint row) {
    const Bits key = keyAt(first, row);
    Bits result = Bits(0);
    // The test is at the top because older lavapipes go on changing what a do-while loop leaves while other
    // invocations are still in it. There are at most 2^(FAN_BITS+1) turns a level.
    for (uint item = first; item < end && keyAt(item, row) == key;) {
        const uint level = min(uint(findLSB(item)) / FAN_BITS, extra(LEVEL).x - 1);
        Bits value;
        if (level == 0) value = valueAt(loadBits(addressIn(ORDER, 8, item, row), 4).x, row);
        else value = loadBits(summaryAt(level, item, row), sizeOf(TYPE));
        result = item == first ? value : combine(result, value);
        item += 1u << FAN_BITS * level;
    }
    return result;
}

void main() {
    const uint n = groupIndex() * GROUP + gl_LocalInvocationIndex, items = extra(LEVEL).y;
    if (n >= items * count(1)) return;
    const uint item = AXIS == 0 ? n % items : n / count(1), row = AXIS == 0 ? n / items : n % count(1);
    uint64_t position;
    if (STAGE == WALK) {
        for (uint i = 0; i < count(0); i++) {
            if (target(keyAt(i, row), i, row, position)) update(position, valueAt(i, row));
        }
    } else if (STAGE == SUMMARIZE) {
        const uint level = extra(LEVEL).x, first = item << FAN_BITS * level;
        const Bits summary = run(first, min(first + (1u << FAN_BITS * level), count(0)), row);
        storeBits(summaryAt(level, first, row), sizeOf(TYPE), summary);
    } else if (STAGE == APPLY) {
        const Bits key = keyAt(item, row);
        const bool head = item == 0 || keyAt(item - 1, row) != key;
        if (head && target(key, 0, row, position)) update(position, run(item, count(0), row));
    } else if (target(keyAt(item, row), item, row, position)) {
        Memory4 claim = Memory4(extra64(SCRATCH) + 4 * position);
        if (STAGE == CLEAR) claim.value = 0;
        if (STAGE == CLAIM) atomicMax(claim.value, item);
        if (STAGE == WRITE && claim.value == item) update(position, valueAt(item, row));
    }
}
