// One pass of a radix sort, by a byte of the keys. A first job counts each digit in each tile of a row, a scan adds up
// the counts, digit by digit, and a second job moves the entries. A row is one run. Entries hold the half of a
// 64-bit key that is in use, since fetching the other costs less than carrying it.
#version 460
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#include "entries.glsl"

layout(constant_id = 7) const bool MOVE = false;
layout(constant_id = 8) const bool FIRST = false; // whether the pass reads the input, and not entries
layout(constant_id = 9) const bool HALFWAY = false; // whether the pass leaves the high half of the keys

const uint COUNTS = 5, PASS = 6; // the address of the counts, and the byte
const uint DIGITS = 256, SUBGROUPS = 8, EACH = 16, TILE = EACH * GROUP;

const uint PLACES = (MOVE ? SUBGROUPS : 1) * DIGITS;

shared uint places[MOVE && TILE > PLACES ? TILE : PLACES]; // a count for each subgroup and digit; later, the tile
shared uint starts[DIGITS]; // of each digit in the sorted tile; later, from there to its place in the row

uint digitOf(const Entry e) { return e.y >> extra(PASS).x % 4 * 8 & DIGITS - 1; }

void main() {
    const uint t = gl_LocalInvocationIndex, tiles = ceilDiv(count(0), TILE);
    const uint row = groupIndex() / tiles, tile = groupIndex() - row * tiles;
    if (row >= count(1)) return;
    const uint64_t counts = extra64(COUNTS) + 4 * (uint64_t(row) * DIGITS * tiles + tile);
    for (uint i = t; i < PLACES; i += GROUP) places[i] = 0;

    // Each subgroup takes consecutive entries, so that their order is that of subgroup, turn and invocation.
    const uint first = tile * TILE + gl_SubgroupID * gl_SubgroupSize * EACH + gl_SubgroupInvocationID;
    Entry mine[EACH];
    [[unroll]] for (uint n = 0; n < EACH; n++) {
        const uint item = min(first + n * gl_SubgroupSize, count(0) - 1);
        if (FIRST) mine[n] = entryOf(item, row);
        else mine[n] = loadEntry(row, item);
    }
    barrier();
    if (!MOVE) {
        [[unroll]] for (uint n = 0; n < EACH; n++) {
            if (first + n * gl_SubgroupSize < count(0)) atomicAdd(places[digitOf(mine[n])], 1);
        }
        barrier();
        for (uint digit = t; digit < DIGITS; digit += GROUP) Memory4(counts + 4 * digit * tiles).value = places[digit];
        return;
    }

    const uint own = gl_SubgroupID * DIGITS;
    uint rank[EACH]; // among the subgroup's entries of the same digit
    [[unroll]] for (uint n = 0; n < EACH; n++) {
        const uint digit = digitOf(mine[n]);
        const bool live = first + n * gl_SubgroupSize < count(0);
        uvec4 peers = subgroupBallot(live);
        [[unroll]] for (uint bit = 1; bit < DIGITS; bit *= 2) {
            peers &= subgroupBallot((digit & bit) != 0) ^ ((digit & bit) != 0 ? 0u : ~0u);
        }
        const uint earlier = places[own + digit], before = subgroupBallotExclusiveBitCount(peers);
        subgroupBarrier();
        if (live && before == 0) places[own + digit] = earlier + subgroupBallotBitCount(peers);
        subgroupBarrier();
        rank[n] = earlier + before;
    }
    barrier();
    for (uint digit = t; digit < DIGITS; digit += GROUP) {
        uint sum = 0;
        [[unroll]] for (uint s = 0; s < SUBGROUPS; s++) {
            const uint n = places[s * DIGITS + digit];
            places[s * DIGITS + digit] = sum;
            sum += n;
        }
        starts[digit] = sum;
    }
    barrier();
    if (gl_SubgroupID == 0) {
        uint carry = 0;
        for (uint digit = gl_SubgroupInvocationID; digit < DIGITS; digit += gl_SubgroupSize) {
            const uint n = starts[digit];
            starts[digit] = carry + subgroupExclusiveAdd(n);
            carry += subgroupAdd(n);
        }
    }
    barrier();
    [[unroll]] for (uint n = 0; n < EACH; n++) rank[n] += starts[digitOf(mine[n])] + places[own + digitOf(mine[n])];

    // Sort the tile, a word of the entries at a time, so that neighbouring invocations store to neighbouring places.
    [[unroll]] for (uint w = 0; w < WORDS; w++) {
        barrier();
        [[unroll]] for (uint n = 0; n < EACH; n++) {
            if (first + n * gl_SubgroupSize < count(0)) places[rank[n]] = mine[n][w];
        }
        barrier();
        [[unroll]] for (uint n = 0; n < EACH; n++) mine[n][w] = places[n * GROUP + t];
    }
    for (uint digit = t; digit < DIGITS; digit += GROUP) { // what precedes a digit's count is where it starts
        const uint start = digit == 0 && tile == 0 ? 0 : Memory4(counts + 4 * digit * tiles - 4).value;
        starts[digit] = start - starts[digit];
    }
    barrier();
    [[unroll]] for (uint n = 0; n < EACH; n++) {
        rank[n] = starts[digitOf(mine[n])] + n * GROUP + t;
        if (HALFWAY) mine[n].y = keyOf(min(mine[n].x, count(0) - 1), row).y;
    }
    [[unroll]] for (uint n = 0; n < EACH; n++) {
        if (tile * TILE + n * GROUP + t < count(0)) emit(row, rank[n], mine[n]);
    }
}
