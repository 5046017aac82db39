// A scatter that replaces, for many rows of middling length. A work group takes an item of axis 1, and goes through
// axis 0 in order, a chunk at a time. Within a chunk, elements claim slots of a hash table by their targets. The last
// to claim a slot writes, those with its target give way, and the others try again with another hash.
#version 460
#include "space.glsl"

layout(constant_id = 6) const uint SIZE = 4; // of an element

const uint OUT = 0, IN = 1, OFFSETS = 2;
const uint WINDOW = 0, LENGTH = 1; // the output's window, of fewer than 2^32 elements
const uint EACH = 4, CHUNK = EACH * GROUP, SLOTS = 2 * CHUNK;

shared uint claims[SLOTS]; // round * CHUNK + place, which only grows, so that the table is cleared once
shared uint targets[CHUNK];
shared uint unsettled; // the last round that left an element to try again

layout(buffer_reference, std430, buffer_reference_align = 1) coherent buffer Ordered1 { uint8_t value; };
layout(buffer_reference, std430, buffer_reference_align = 2) coherent buffer Ordered2 { uint16_t value; };
layout(buffer_reference, std430, buffer_reference_align = 4) coherent buffer Ordered4 { uint value; };
layout(buffer_reference, std430, buffer_reference_align = 8) coherent buffer Ordered8 { uvec2 value; };

// storeOrdered is storeBits for stores that a barrier must put before those of other invocations.
void storeOrdered(const uint64_t address, const Bits bits) {
    if (SIZE == 1) Ordered1(address).value = uint8_t(bits.x);
    else if (SIZE == 2) Ordered2(address).value = uint16_t(bits.x);
    else if (SIZE == 4) Ordered4(address).value = bits.x;
    else Ordered8(address).value = bits;
}

uint slotOf(const uint target, const uint round) {
    return target * (2 * round + 1) * 0x9e3779b9u >> 32 - findMSB(SLOTS);
}

void main() {
    const uint t = gl_LocalInvocationIndex, row = groupIndex();
    if (row >= count(1)) return;
    for (uint i = t; i < SLOTS; i += GROUP) claims[i] = 0;
    if (t == 0) unsettled = 0;
    barrier();
    uint round = 0;
    for (uint start = 0; start < count(0); start += CHUNK) {
        Bits values[EACH];
        uint mine[EACH];
        bool open[EACH];
        [[unroll]] for (uint n = 0; n < EACH; n++) {
            const uint wanted = start + n * GROUP + t, item = min(wanted, count(0) - 1);
            const uint64_t offset = packUint2x32(loadBits(addressIn(OFFSETS, 8, item, row), 8));
            const uint64_t here = addressIn(OUT, SIZE, item, row) - extra64(WINDOW) >> findMSB(SIZE);
            values[n] = loadBits(addressIn(IN, SIZE, item, row), SIZE);
            open[n] = all(bvec3(wanted == item, offset < extra64(LENGTH), here + offset < extra64(LENGTH)));
            targets[n * GROUP + t] = mine[n] = uint(here + offset);
        }
        for (bool again = true; again; again = unsettled == round) {
            round++;
            [[unroll]] for (uint n = 0; n < EACH; n++) {
                if (open[n]) atomicMax(claims[slotOf(mine[n], round)], round * CHUNK + n * GROUP + t);
            }
            barrier();
            [[unroll]] for (uint n = 0; n < EACH; n++) {
                if (!open[n]) continue;
                const uint winner = claims[slotOf(mine[n], round)] % CHUNK;
                if (winner == n * GROUP + t) storeOrdered(extra64(WINDOW) + uint64_t(mine[n]) * SIZE, values[n]);
                open[n] = targets[winner] != mine[n];
                if (open[n]) atomicMax(unsettled, round);
            }
            barrier();
        }
        groupMemoryBarrier();
        barrier();
    }
}
