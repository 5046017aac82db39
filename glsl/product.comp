// Multiplies matrices, or convolves, a tile of the output for each work group.
//
// At each step the group moves a stretch of the tile's lines from memory to registers and on to shared memory, while
// it multiplies an earlier one. Its workers, which are invocations or subgroups according to the core, stand in a block
// of DOWN by ACROSS by SLICES; each slice takes its share of every stretch.
//variants: f32 i64(-DINTEGER) f64(-DFLOAT64) f16(-DHALF=float16_t --target-env=vulkan1.3) bf16(-DHALF=bfloat16_t -DBRAIN --target-env=vulkan1.3)
#version 460
#ifdef HALF
#include "cooperative.glsl"
#endif
#include "blocking.glsl"

#ifdef HALF
#include "core_matrix.glsl"
#else
#include "core_scalar.glsl"
#endif
#include "finish.glsl"

// An invocation moves the same packets of each stretch: first A's, then B's.
const uint A_PACKETS = (ROWS * STRETCH / PACK + GROUP - 1) / GROUP;
const uint PACKETS = A_PACKETS + (COLUMNS * STRETCH / PACK + GROUP - 1) / GROUP;
int64_t starts[PACKETS]; // the offsets of their lines
ivec3 corners[PACKETS];  // and for a window their positions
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

// findLines sets the starts. Lines past the last stand for it, and their sums are dropped.
void findLines() {
    [[unroll]] for (uint p = 0; p < PACKETS; p++) {
        const uint side = sideOf(p), axis = axisOf(side), last = count(axis) - 1;
        const uint line = min(origin[axis] + spotOf(p).x, walkOf(side) == WHOLE_ACROSS ? last / PACK * PACK : last);
        const Place start = WINDOWED && side == A ? cornerOf(line) : Place(ivec3(0), offsetAlong(side, axis, line));
        corners[p] = start.at;
        starts[p] = sumOffsets(start.offset, offsetAlong(side, 2, batchItem));
    }
}

// locate finds the element at a depth on the line of packet p, and reports whether there is one.
bool locate(const uint p, const uint depth, out int64_t offset) {
    if (WINDOWED && sideOf(p) == A) {
        const Place tap = tapAlong(depth);
        offset = sumOffsets(starts[p], tap.offset);
        return all(bvec2(FIT == EVEN || depth < end, inside(corners[p] + tap.at)));
    }
    const int64_t along = walkOf(sideOf(p)) == WHOLE_ALONG ? int64_t(int(depth)) : times(depth, DEPTH + sideOf(p));
    offset = sumOffsets(starts[p], along);
    return FIT == EVEN || depth < end;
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
        if (moves(p)) held[slot * PACKETS + p] = fetch(p, depth + spotOf(p).y);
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
        // In this form the compiler sees that an invocation's cells differ by constants.
        const uint cell = base + cellOf(side, spotOf(side, gl_LocalInvocationIndex));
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
    if (!EARLY) multiply();
    reached += STRETCH;
    if (BUFFERS == 1) barrier();
    else base = bufferCells() - base;
    stashStretch(slot, reached);
    fetchStretch(slot, reached + AHEAD * STRETCH);
    barrier();
    read(base, 0);
    if (EARLY) multiply();
}

void accumulate() {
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

void main() {
    if (!findTile()) return;
    findLines();
    clear();
    if (AHEAD == 0) accumulatePlainly();
    else accumulate();
    [[dont_unroll]] for (uint pass = 0; pass < ROUNDS; pass++) {
        barrier();
        spill(pass);
        finish(pass);
    }
}
