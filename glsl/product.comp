// Multiplies matrices, or convolves, a tile of the output for each work group.
//
// At each step the group moves a stretch of the tile's lines from memory to registers and on to shared memory, while
// it multiplies an earlier one. Its workers, which are invocations or subgroups according to the core, stand in a block
// of DOWN by ACROSS by SLICES; each slice takes its share of every stretch.
//variants: f32 i64(-DINTEGER) f64(-DFLOAT64)
//variants: f16(-DHALF=float16_t --target-env=vulkan1.3) bf16(-DHALF=bfloat16_t -DBRAIN --target-env=vulkan1.3)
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
layout(constant_id = 27) const uint FIT = 0;
layout(constant_id = 28) const bool WINDOWED = false; // whether A is as in window.glsl
layout(constant_id = 29) const bool ONE_TAP = false;  // and then whether each packet lies within a tap

// The walks. Neighbouring invocations lie along a line or across the lines, as the operand does in memory. A packet
// that is loaded whole lies that way too, and any other lies along a line.
const uint WHOLE_ALONG = 0, WHOLE_ACROSS = 1, EACH_ALONG = 2, EACH_ACROSS = 3;

// The fits. The depth is whole stretches, or whole packets, or neither.
const uint EVEN = 0, PACKED = 1, RAGGED = 2;

uint walkOf(const uint side) { return side == A ? A_WALK : B_WALK; }
uint linesOf(const uint side) { return side == A ? ROWS : COLUMNS; }

// The sums of a round lie by slice and row, four to a cell.
const uint ROUND_ROWS = ROWS / ROUNDS, SUMS_PITCH = COLUMNS / 4 + 1;
uint sumsCell(const uint slice, const uint row, const uint column) {
    return (slice * ROUND_ROWS + row % ROUND_ROWS) * SUMS_PITCH + column / 4;
}

#ifdef HALF
#include "core_matrix.glsl"
#else
#include "core_scalar.glsl"
#endif
#include "finish.glsl"

// An invocation moves the same packets of each stretch: first A's, then B's, and at most sixteen.
const uint A_PACKETS = (ROWS * STRETCH / PACK + GROUP - 1) / GROUP;
const uint PACKETS = A_PACKETS + (COLUMNS * STRETCH / PACK + GROUP - 1) / GROUP;
Bits starts[PACKETS];   // their offsets in the first stretch, or for a window those of their corners
ivec3 corners[PACKETS];
uvec2 homes; // the cells of the first of A's and of B's
Packet held[(AHEAD > 0 ? AHEAD : 1) * PACKETS];

uint reached, base = 0; // the depth of the stretch in shared memory, and its first cell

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

// along returns the offset of a depth on a line.
int64_t along(const uint side, const uint depth) {
    return walkOf(side) == WHOLE_ALONG ? int64_t(int(depth)) : times(depth, DEPTH + side);
}

// findLine sets the offset of a packet. Lines past the last stand for it, and their sums are dropped.
void findLine(const uint p) {
    if (p >= PACKETS) return;
    const uint side = sideOf(p), axis = axisOf(side), last = count(axis) - 1;
    const uint line = min(origin[axis] + spotOf(p).x, walkOf(side) == WHOLE_ACROSS ? last / PACK * PACK : last);
    Place start;
    if (WINDOWED && side == A) start = cornerOf(line);
    else start = Place(ivec3(0), sumOffsets(offsetAlong(side, axis, line), along(side, spotOf(p).y)));
    corners[p] = start.at;
    starts[p] = bits_int64(sumOffsets(start.offset, offsetAlong(side, 2, batchItem)));
}

void findFourLines(const uint p) {
    findLine(p);
    findLine(p + 1);
    findLine(p + 2);
    findLine(p + 3);
}

// findLines has no loop, since NVIDIA's compiler would unroll that too late to keep the arrays in registers.
void findLines() {
    findFourLines(0);
    findFourLines(4);
    if (PACKETS > 8) findFourLines(8);
    if (PACKETS > 12) findFourLines(12);
}

// locate finds the first element of packet p, were its stretch to start at a depth, and reports whether there is one.
bool locate(const uint p, const uint depth, out int64_t offset) {
    const int64_t start = LONG ? from_int64(starts[p]) : int64_t(int(starts[p].x));
    const bool within = FIT == EVEN || depth + spotOf(p).y < end;
    if (WINDOWED && sideOf(p) == A) {
        const Place tap = tapAlong(depth + spotOf(p).y);
        offset = sumOffsets(start, tap.offset);
        return all(bvec2(within, inside(corners[p] + tap.at)));
    }
    offset = sumOffsets(start, along(sideOf(p), depth));
    return within;
}

Packet fetch(const uint p, const uint depth) {
    const uint side = sideOf(p);
    int64_t offset;
    Packet packet = emptyPacket();
    if (walkOf(side) < EACH_ALONG) {
        if (locate(p, depth, offset)) packet = loadPacket(addressOfElement(side, offset), PACK * SIZE);
        return packet;
    }
    const bool alike = WINDOWED && side == A ? ONE_TAP : FIT != RAGGED; // so that the first element speaks for all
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

// fetchStretch fills a slot. Past the end, it gives zeros or repeats the last stretch.
void fetchStretch(const uint slot, const uint wanted) {
    const uint depth = FIT == EVEN ? min(wanted, end - STRETCH) : wanted;
    [[unroll]] for (uint p = 0; p < PACKETS; p++) {
        if (moves(p)) held[slot * PACKETS + p] = fetch(p, depth);
    }
}

// trimmed clears the elements of a packet from the nth on.
Packet trimmed(const Packet packet, const int n) {
    const ivec4 bits = clamp(min(n, int(PACK)) * int(SIZE * 8) - ivec4(0, 32, 64, 96), 0, 32);
    return packet & mix((uvec4(1) << (bits & 31)) - 1, uvec4(~0u), equal(bits, ivec4(32)));
}

void stashStretch(const uint slot, const uint depth) {
    [[unroll]] for (uint p = 0; p < PACKETS; p++) {
        const uint side = sideOf(p);
        Packet packet = held[slot * PACKETS + p];
        if (FIT == RAGGED && walkOf(side) == WHOLE_ALONG) packet = trimmed(packet, int(end - depth - spotOf(p).y));
        const uint cell = base + (side == A ? homes.x : homes.y);
        if (moves(p)) stash(side, cell + (startOf(side) + cellOf(side, spotOf(side, firstOf(p)))), spotOf(p).x, packet);
    }
}

// multiplyStretch multiplies the stretch in shared memory, and puts there the next one, which a slot holds. The core
// reads each turn's operands during the turn before.
void multiplyStretch(const uint slot) {
    [[unroll]] for (uint turn = 1; turn < TURNS; turn++) {
        advance();
        read(base, turn);
        multiply();
    }
    advance();
    reached += STRETCH;
    if (BUFFERS == 1) barrier();
    else base = bufferCells() - base;
    stashStretch(slot, reached);
    fetchStretch(slot, reached + AHEAD * STRETCH);
    barrier();
    read(base, 0);
    multiply();
}

void accumulateOverlapping() {
    findLines();
    fetchStretch(0, begin);
    if (AHEAD == 2) fetchStretch(1, begin + STRETCH);
    stashStretch(0, begin);
    fetchStretch(0, begin + AHEAD * STRETCH);
    barrier();
    read(0, 0);
    reached = begin;
    [[dont_unroll]] do {
        multiplyStretch(AHEAD - 1);
        if (AHEAD == 2) {
            if (reached >= end) break;
            multiplyStretch(0);
        }
    } while (reached < end);
}

// accumulatePlainly does one thing at a time, in a fraction of the code.
void accumulatePlainly() {
    [[unroll]] for (uint p = 0; p < PACKETS; p++) findLine(p);
    [[dont_unroll]] for (uint depth = begin; depth < end; depth += STRETCH) {
        fetchStretch(0, depth);
        barrier();
        stashStretch(0, depth);
        barrier();
        [[dont_unroll]] for (uint turn = 0; turn < TURNS; turn++) {
            read(0, turn);
            advance();
            multiply();
        }
    }
}

// accumulate is the stub that calls one of the two above, so that a driver need not read the other.
void accumulate() {}

void main() {
    if (!findTile()) return;
    homes = uvec2(cellOf(A, spotOf(A, gl_LocalInvocationIndex)), cellOf(B, spotOf(B, gl_LocalInvocationIndex)));
    clear();
    accumulate();
    [[dont_unroll]] for (uint pass = 0; pass < ROUNDS; pass++) {
        barrier();
        spill(pass);
        finish(pass);
    }
}
