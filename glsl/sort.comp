// A merge sort. The first job sorts runs of up to a tile of entries, a power of two. Each later one merges pairs of
// runs, a tile of the result to a work group. Runs are cut to the number of results wanted.
//
// When those are few, two short sorts do for a long one. The row is dealt out to chunks, and the first sort is of the
// best entry of each. The results all lie in the chunks that it puts first, and the second sort is of those.
//variants: key32 key64(-DKEY64)
#version 460
#include "entries.glsl"

layout(constant_id = 7) const uint SOURCE = 0;

const uint RUNS = 0, ITEMS = 1, BEST_OF_CHUNKS = 2, CHOSEN_CHUNKS = 3;
// LENGTH is the entries that a first job sorts in each row. CHUNKS is their number, and the log of their size. The
// chosen ones are a run at FROM.
const uint LENGTH = 5, CHUNKS = 6;

const uint EACH = 8, TILE = EACH * GROUP;
const uint PROBES = GROUP / 2;
const uint PADDED = TILE + TILE / 32;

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

// source returns what a first job has at a place in a row, or for BEST_OF_CHUNKS one of the candidates for that place.
Entry source(const uint place, const uint member, const uint row) {
    const uint chunks = extra(CHUNKS).x, shift = extra(CHUNKS).y, safeRow = min(row, count(1) - 1);
    const uint safePlace = min(place, extra(LENGTH).x - 1);
    uint item = safePlace + member * chunks;
    if (SOURCE == CHOSEN_CHUNKS) {
        const uint64_t chosen = uint64_t(safeRow) * (extra(LENGTH).x >> shift) + (safePlace >> shift);
        item = loadBits(extra64(FROM) + chosen * ENTRY_SIZE, 4).x % chunks + (safePlace & (1u << shift) - 1) * chunks;
    }
    const Entry e = entryOf(min(item, count(0) - 1), safeRow); // no branch, so that the loads overlap
    return place == safePlace && item < count(0) ? e : LAST;
}

void sortRuns() {
    const uint t = gl_LocalInvocationIndex, length = extra(RUNS_IN).x, runs = extra(RUNS_IN).y;
    const uint shift = findMSB(length), firstRun = groupIndex() * (TILE >> shift);
    [[unroll]] for (uint n = 0; n < EACH; n++) mine[n] = LAST;
    for (uint member = 0; member < (SOURCE == BEST_OF_CHUNKS ? 1u << extra(CHUNKS).y : 1); member++) {
        [[unroll]] for (uint n = 0; n < EACH; n++) {
            const uint i = n * GROUP + t, run = firstRun + (i >> shift), row = run / runs;
            const Entry e = source((run - row * runs) * length + (i & length - 1), member, row);
            mine[n] = precedes(e, mine[n]) ? e : mine[n];
        }
    }
    [[unroll]] for (uint n = 0; n < EACH; n++) put(n * GROUP + t, mine[n]);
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
    if (SOURCE == RUNS) mergeRuns();
    else sortRuns();
}
