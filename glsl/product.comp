// Multiplies matrices, or convolves, a tile of the output for each work group.
//
// At each step the group moves a stretch of the tile's lines from memory to registers and on to shared memory, while
// it multiplies an earlier one. Its workers, which are invocations or subgroups according to the core, stand in a block
// of DOWN by ACROSS by SLICES; each slice takes its share of every stretch. The sums then go through shared memory too,
// where the slices meet and the epilogue finds them in the order that suits the output.
//variants: f32 i64(-DINTEGER) f64(-DFLOAT64) f16(-DHALF=float16_t --target-env=vulkan1.3) bf16(-DHALF=bfloat16_t -DBRAIN --target-env=vulkan1.3)
#version 460
#ifdef HALF
#include "cooperative.glsl"
#endif
#include "grid.glsl"
#include "window.glsl"

layout(constant_id = 16) const uint STRETCH = 16;
layout(constant_id = 17) const uint DOWN = 1;
layout(constant_id = 18) const uint ACROSS = 1;
layout(constant_id = 19) const uint SLICES = 1;
layout(constant_id = 20) const uint BUFFERS = 1; // stretches in shared memory
layout(constant_id = 21) const uint AHEAD = 1;   // and in registers, or 0 for no overlap at all
layout(constant_id = 22) const uint ROUNDS = 1;  // in which the sums pass through shared memory
layout(constant_id = 23) const uint CELLS = 1;   // of shared memory
layout(constant_id = 24) const uint PACK = 4;    // elements in a packet
layout(constant_id = 25) const uint A_WALK = 0;
layout(constant_id = 26) const uint B_WALK = 0;
layout(constant_id = 27) const bool RAGGED = true;    // whether the depth may end within a packet
layout(constant_id = 28) const bool WINDOWED = false; // whether A is as in window.glsl
layout(constant_id = 29) const bool ONE_TAP = false;  // and then whether each packet lies within a tap
layout(constant_id = 33) const bool EARLY = true;

// The walks. Neighbouring invocations lie along a line or across the lines, as the operand does in memory. A packet
// that is loaded whole lies that way too, and any other lies along a line.
const uint WHOLE_ALONG = 0, WHOLE_ACROSS = 1, EACH_ALONG = 2, EACH_ACROSS = 3;

uint walkOf(const uint side) { return side == A ? A_WALK : B_WALK; }
uint linesOf(const uint side) { return side == A ? ROWS : COLUMNS; }

// The sums of a round lie by slice and row, four to a cell.
const uint ROUND_ROWS = ROWS / ROUNDS, SUMS_PITCH = COLUMNS / 4 + 1;
uint sumsCell(const uint slice, const uint row, const uint column) {
    return (slice * ROUND_ROWS + row) * SUMS_PITCH + column / 4;
}

#ifdef HALF
#include "core_matrix.glsl"
#else
#include "core_scalar.glsl"
#endif

// An invocation moves the same packets of each stretch: first A's, then B's.
const uint A_PACKETS = (ROWS * STRETCH / PACK + GROUP - 1) / GROUP;
const uint PACKETS = A_PACKETS + (COLUMNS * STRETCH / PACK + GROUP - 1) / GROUP;
Place starts[PACKETS]; // of their lines
Packet held[(AHEAD > 0 ? AHEAD : 1) * PACKETS];

uint sideOf(const uint p) { return p < A_PACKETS ? A : B; }
uint firstOf(const uint p) { return (p < A_PACKETS ? p : p - A_PACKETS) * GROUP; }

// moves reports whether the invocation has a packet p, as it may not in a small tile.
bool moves(const uint p) {
    const uint all = linesOf(sideOf(p)) * STRETCH / PACK;
    return all >= GROUP || gl_LocalInvocationIndex < all;
}

// spotOf returns the line and the depth, within a stretch, of one of a side's packets. It only rearranges bits.
uvec2 spotOf(const uint side, const uint i) {
    const uint lines = linesOf(side);
    if (walkOf(side) == WHOLE_ACROSS) return uvec2(i % (lines / PACK) * PACK, i / (lines / PACK));
    if (walkOf(side) == EACH_ACROSS) return uvec2(i % lines, i / lines * PACK);
    // Eight neighbours take lines whose packets fall in different banks.
    const uint run = min(STRETCH / PACK, 8), j = i / run % lines, together = 8 / run;
    return uvec2(j % together * run + j / together % run + j / 8 * 8, (i % run + i / run / lines * run) * PACK);
}

uvec2 spotOf(const uint p) { return spotOf(sideOf(p), gl_LocalInvocationIndex) + spotOf(sideOf(p), firstOf(p)); }

// findLines sets the starts. Lines past the last stand for it, and their sums are dropped.
void findLines() {
    [[unroll]] for (uint p = 0; p < PACKETS; p++) {
        const uint side = sideOf(p), axis = axisOf(side), last = count(axis) - 1;
        const uint line = min(origin[axis] + spotOf(p).x, walkOf(side) == WHOLE_ACROSS ? last / PACK * PACK : last);
        starts[p] = WINDOWED && side == A ? cornerOf(line) : Place(ivec3(0), offsetAlong(side, axis, line));
        starts[p].offset = sumOffsets(starts[p].offset, offsetAlong(side, 2, batchItem));
    }
}

// locate finds the element at a depth on the line of packet p, and reports whether there is one.
bool locate(const uint p, const uint depth, out int64_t offset) {
    if (WINDOWED && sideOf(p) == A) {
        const Place tap = tapAlong(depth);
        offset = sumOffsets(starts[p].offset, tap.offset);
        return all(bvec2(depth < end, inside(starts[p], tap)));
    }
    const int64_t along = walkOf(sideOf(p)) == WHOLE_ALONG ? int64_t(int(depth)) : times(depth, DEPTH + sideOf(p));
    offset = sumOffsets(starts[p].offset, along);
    return depth < end;
}

Packet fetch(const uint p, const uint depth) {
    const uint side = sideOf(p);
    int64_t offset;
    Packet packet = emptyPacket();
    if (walkOf(side) < EACH_ALONG) {
        if (locate(p, depth, offset)) packet = loadPacket(addressOfElement(side, offset), PACK * SIZE);
        return packet;
    }
    const bool alike = WINDOWED && side == A ? ONE_TAP : !RAGGED; // so that the first element speaks for all
    bool exists;
    [[unroll]] for (uint i = 0; i < PACK; i++) {
        if (i > 0 && alike) offset = sumOffsets(offset, times(1, DEPTH + side));
        else exists = locate(p, depth + i, offset);
        Bits bits = Bits(0);
        if (exists) bits = loadBits(addressOfElement(side, offset), SIZE);
        packet = withElement(packet, SIZE, i, bits);
    }
    return packet;
}

void fetchStretch(const uint slot, const uint depth) {
    [[unroll]] for (uint p = 0; p < PACKETS; p++) {
        if (moves(p)) held[slot * PACKETS + p] = fetch(p, depth + spotOf(p).y);
    }
}

// trimmed clears the elements of a packet from the nth on.
Packet trimmed(const Packet packet, const int n) {
    const ivec4 bits = clamp(min(n, int(PACK)) * int(SIZE * 8) - ivec4(0, 32, 64, 96), 0, 32);
    return packet & mix((uvec4(1) << (bits & 31)) - 1, uvec4(~0u), equal(bits, ivec4(32)));
}

void stashStretch(const uint slot, const uint depth, const uint base) {
    [[unroll]] for (uint p = 0; p < PACKETS; p++) {
        const uvec2 spot = spotOf(p);
        Packet packet = held[slot * PACKETS + p];
        if (RAGGED && walkOf(sideOf(p)) == WHOLE_ALONG) packet = trimmed(packet, int(end - depth - spot.y));
        if (moves(p)) stash(sideOf(p), base, spot.x, spot.y, packet);
    }
}

// accumulate goes along the depth. The core reads each turn's operands from shared memory during the turn before.
void accumulate() {
    [[unroll]] for (uint slot = 0; slot < AHEAD; slot++) fetchStretch(slot, begin + slot * STRETCH);
    stashStretch(0, begin, 0);
    fetchStretch(0, begin + AHEAD * STRETCH);
    barrier();
    read(0, 0);
    uint base = 0, depth = begin;
    [[dont_unroll]] while (depth < end) {
        [[unroll]] for (uint i = 1; i <= AHEAD; i++) {
            if (i > 1 && depth >= end) continue;
            [[unroll]] for (uint turn = 1; turn < TURNS; turn++) {
                advance();
                read(base, turn);
                multiply();
            }
            advance();
            if (!EARLY) multiply();
            depth += STRETCH;
            if (BUFFERS == 1) barrier();
            else base = bufferCells() - base;
            stashStretch(i % AHEAD, depth, base);
            fetchStretch(i % AHEAD, depth + AHEAD * STRETCH);
            barrier();
            read(base, 0);
            if (EARLY) multiply();
        }
    }
}

// accumulatePlainly does one thing at a time, in a fraction of the code.
void accumulatePlainly() {
    [[dont_unroll]] for (uint depth = begin; depth < end; depth += STRETCH) {
        fetchStretch(0, depth);
        barrier();
        stashStretch(0, depth, 0);
        barrier();
        [[dont_unroll]] for (uint turn = 0; turn < TURNS; turn++) {
            read(0, turn);
            advance();
            multiply();
        }
    }
}

// gather adds up the slices' sums for the lanes that start at a column and a row of the round.
void gather(const uvec2 spot) {
    [[unroll]] for (uint lane = 0; lane < LANES; lane++) laneSums[lane] = Sum(0);
    [[unroll]] for (uint slice = 0; slice < SLICES; slice++) {
        Sums four;
        [[unroll]] for (uint lane = 0; lane < LANES; lane++) {
            const uvec2 at = spot + lane * laneStep * uvec2(AXIS == 0, AXIS == 1);
            const uint cell = sumsCell(slice, at.y, at.x);
            if (AXIS == 0 && !SPREAD && LANES >= 4) {
                if (lane % 4 == 0) four = asSums(cells[cell]);
                laneSums[lane] += four[lane % 4];
            } else {
                laneSums[lane] += asSums(cells[cell][at.x % 4]);
            }
        }
    }
}

void finish() {
    const uint neighbours = (AXIS == 0 ? COLUMNS : ROUND_ROWS) / LANES;
    laneStep = SPREAD ? neighbours : 1;
    [[dont_unroll]] for (uint pass = 0; pass < ROUNDS; pass++) {
        barrier();
        spill(pass);
        barrier();
        [[dont_unroll]] for (uint i = gl_LocalInvocationIndex; i < ROUND_ROWS * COLUMNS / LANES; i += GROUP) {
            const uint fast = i % neighbours * (SPREAD ? 1 : LANES), slow = i / neighbours;
            const uvec2 spot = AXIS == 0 ? uvec2(fast, slow) : uvec2(slow, fast);
            first = origin + spot + uvec2(0, pass * ROUND_ROWS);
            if (first.x >= count(0) || first.y >= count(1)) continue;
            gather(spot);
            program();
        }
    }
}

void main() {
    if (!findTile()) return;
    findLines();
    clear();
    if (AHEAD == 0) accumulatePlainly();
    else accumulate();
    finish();
}
