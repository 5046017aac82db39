// A merge sort along axis 0, for each item of axis 1. It orders entries, each a key whose unsigned order is the one
// wanted and then the item that it came from, so no two are equal and the sort is stable.
//
// The first job sorts runs of up to a tile of entries. Each later one merges pairs of runs, a tile of the result to a
// work group. Runs are cut to the number of results wanted, and the last job stores the outputs.
//variants: key32(-DEntry=uvec2) key64(-DEntry=uvec3 -DKEY64)
#version 460
#include "dtype.glsl"
#include "space.glsl"

layout(constant_id = 6) const uint DTYPE = 0;
layout(constant_id = 7) const bool MERGE = false;

const uint VALUES = 0, INDICES = 1, IN = 2;
// RUNS_IN and RUNS_OUT are the entries in a run and the runs in a row; the first job's runs have a power of two.
// ORDER is the number of results and whether they descend. FROM and TO are the addresses of the runs; TO may be 0.
const uint RUNS_IN = 0, RUNS_OUT = 1, ORDER = 2, FROM = 3, TO = 4;

const uint EACH = 8, TILE = EACH * GROUP;
const uint PROBES = GROUP / 2;
const uint PADDED = TILE + TILE / 32;
#ifdef KEY64
const uint WORDS = 3, ENTRY_SIZE = 16;
#else
const uint WORDS = 2, ENTRY_SIZE = 8;
#endif
const Entry LAST = Entry(~0u);

shared uint tile[WORDS * PADDED];
shared uint cuts[2];
Entry mine[EACH];

bool precedes(const Entry a, const Entry b) {
#ifdef KEY64
    if (a.z != b.z) return a.z < b.z;
#endif
    return packUint2x32(a.xy) < packUint2x32(b.xy);
}

Entry get(const uint i) {
    Entry e;
    [[unroll]] for (uint w = 0; w < WORDS; w++) e[w] = tile[w * PADDED + i + i / 32];
    return e;
}

void put(const uint i, const Entry e) {
    [[unroll]] for (uint w = 0; w < WORDS; w++) tile[w * PADDED + i + i / 32] = e[w];
}

uint64_t signBit() { return 1ul << 8 * sizeOf(DTYPE) - 1; }

uint64_t infinity() {
    if (DTYPE == FLOAT16) return 0x7c00ul;
    if (DTYPE == BFLOAT16) return 0x7f80ul;
    return DTYPE == FLOAT32 ? uint64_t(INF_BITS) : 0x7ff0000000000000ul;
}

Bits inputAt(const uint item, const uint row) {
    return loadBits(addressIn(IN, sizeOf(DTYPE), item, row), sizeOf(DTYPE));
}

// entryOf gives a float a key that is as far from the middle as its magnitude, but has all NaNs last.
Entry entryOf(const uint item, const uint row) {
    const uint64_t bits = packUint2x32(inputAt(item, row)), middle = signBit(), magnitude = bits & middle - 1;
    uint64_t key = DTYPE <= UINT8 ? bits : bits ^ middle;
    if (DTYPE >= FLOAT16) key = bits >= middle ? middle - magnitude : key;
    if (DTYPE >= FLOAT16 && magnitude > infinity()) key = middle + infinity() + 1;
    return Entry(uvec3(item, unpackUint2x32(extra(ORDER).y != 0 ? ~key : key)));
}

// valueOf undoes entryOf. It goes back to the input only for zeros and NaNs, which share keys.
Bits valueOf(const Entry e, const uint row) {
    const uint64_t middle = signBit(), stored = packUint2x32(uvec2(e.y, e[WORDS - 1]));
    const uint64_t key = (extra(ORDER).y != 0 ? ~stored : stored) & 2 * middle - 1;
    if (DTYPE < FLOAT16) return unpackUint2x32(DTYPE <= UINT8 ? key : key ^ middle);
    if (key == middle || key > middle + infinity()) return inputAt(e.x, row);
    return unpackUint2x32(key > middle ? key - middle : 2 * middle - key);
}

// loadEntry reads a run of the previous job.
Entry loadEntry(const uint run, const uint i) {
    return Entry(loadPacket(extra64(FROM) + (uint64_t(run) * extra(RUNS_IN).x + i) * ENTRY_SIZE, ENTRY_SIZE));
}

// emit stores the entry at position i of a run, counted over all rows.
void emit(const uint run, const uint i, const Entry e) {
    const uint size = sizeOf(DTYPE);
    if (i >= extra(RUNS_OUT).x) return;
    if (extra64(TO) != 0) {
        const uint64_t address = extra64(TO) + (uint64_t(run) * extra(RUNS_OUT).x + i) * ENTRY_SIZE;
        storePacket(address, ENTRY_SIZE, Packet(e.xy, e[WORDS - 1], 0));
        return;
    }
    storeBits(addressIn(VALUES, size, i, run), size, valueOf(e, run));
    storeBits(addressIn(INDICES, 8, i, run), 8, Bits(e.x, 0));
}

// mergeMine takes into mine the entries from position at of the merger of the tile's runs [a, b) and [b, end).
void mergeMine(const uint a, const uint b, const uint end, const uint at) {
    uint low = at - min(at, end - b), high = min(at, b - a);
    while (low < high) {
        const uint middle = (low + high) / 2;
        if (precedes(get(b + at - 1 - middle), get(a + middle))) high = middle;
        else low = middle + 1;
    }
    uint i = a + low, j = b + at - low;
    Entry left = i < b ? get(i) : LAST, right = j < end ? get(j) : LAST;
    [[unroll]] for (uint n = 0; n < EACH; n++) {
        const bool takeRight = precedes(right, left);
        mine[n] = takeRight ? right : left;
        const uint next = (takeRight ? j : i) + 1;
        const Entry e = next < (takeRight ? end : b) ? get(next) : LAST;
        if (takeRight) { j = next; right = e; } else { i = next; left = e; }
    }
}

// share replaces the tile by what the invocations hold.
void share() {
    barrier();
    [[unroll]] for (uint n = 0; n < EACH; n++) put(gl_LocalInvocationIndex * EACH + n, mine[n]);
    barrier();
}

void sortRuns() {
    const uint t = gl_LocalInvocationIndex, length = extra(RUNS_IN).x, runs = extra(RUNS_IN).y;
    const uint shift = findMSB(length), firstRun = groupIndex() * (TILE >> shift);
    [[unroll]] for (uint n = 0; n < EACH; n++) {
        const uint i = n * GROUP + t, run = firstRun + (i >> shift), row = run / runs;
        const uint item = (run - row * runs) * length + (i & length - 1);
        put(i, row < count(1) && item < count(0) ? entryOf(item, row) : LAST);
    }
    barrier();
    [[unroll]] for (uint n = 0; n < EACH; n++) mine[n] = get(t * EACH + n);
    [[unroll]] for (uint pass = 0; pass < EACH; pass++) {
        [[unroll]] for (uint n = pass % 2; n + 1 < EACH; n += 2) {
            const Entry a = mine[n], b = mine[n + 1];
            mine[n] = precedes(b, a) ? b : a;
            mine[n + 1] = precedes(b, a) ? a : b;
        }
    }
    share();
    for (uint sorted = EACH; sorted < length; sorted *= 2) {
        const uint start = t * EACH & ~(2 * sorted - 1);
        mergeMine(start, start + sorted, start + 2 * sorted, t * EACH - start);
        share();
    }
    for (uint i = t; i < TILE; i += GROUP) {
        const uint run = firstRun + (i >> shift);
        if (run < runs * count(1)) emit(run, i & length - 1, get(i));
    }
}

void mergeRuns() {
    const uint t = gl_LocalInvocationIndex, length = extra(RUNS_IN).x, runs = extra(RUNS_OUT).y;
    const uint tiles = ceilDiv(extra(RUNS_OUT).x, TILE), run = groupIndex() / tiles, row = run / runs;
    if (row >= count(1)) return;
    const uint pair = 2 * (run - row * runs), left = row * extra(RUNS_IN).y + pair;
    const uint rightLength = pair + 1 < extra(RUNS_IN).y ? length : 0;
    const uint start = (groupIndex() - run * tiles) * TILE, stop = min(start + TILE, extra(RUNS_OUT).x);

    // Find how many entries of the left run come before each end of this tile.
    const uvec2 ends = min(uvec2(start, stop), length + rightLength);
    // Half of the invocations serve each end, and probe at once, since every probe waits for memory.
    const uint side = t / PROBES, at = ends[side];
    uint low = at - min(at, rightLength), high = min(at, length);
    if (t % PROBES == 0) cuts[side] = high;
    for (uint range = length; range > 0; range /= PROBES) {
        const uint gap = range / PROBES + 1, probe = low + t % PROBES * gap + gap - 1;
        barrier();
        if (probe < high && precedes(loadEntry(left + 1, at - 1 - probe), loadEntry(left, probe))) {
            atomicMin(cuts[side], probe);
        }
        barrier();
        high = cuts[side];
        low += (high - low) / gap * gap;
    }
    const uint fromLeft = cuts[1] - cuts[0], total = ends.y - ends.x;
    [[unroll]] for (uint n = 0; n < EACH; n++) {
        const uint i = n * GROUP + t;
        const bool isLeft = i < fromLeft;
        if (i < total) put(i, loadEntry(left + uint(!isLeft), isLeft ? cuts[0] + i : ends.x - cuts[0] + i - fromLeft));
    }
    barrier();
    mergeMine(0, fromLeft, total, min(t * EACH, total));
    share();
    [[unroll]] for (uint n = 0; n < EACH; n++) emit(run, start + n * GROUP + t, get(n * GROUP + t));
}

void main() {
    if (MERGE) mergeRuns();
    else sortRuns();
}
