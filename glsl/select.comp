// Finds the entry of one rank in each row, without sorting. A work group reads its row once for each byte of the
// entries, from the key's highest, and counts the values of that byte among the entries that are still candidates.
//variants: key32 key64(-DKEY64)
#version 460
#include "entries.glsl"

const uint RANK = 5;
const uint DIGITS = 256, BLOCK = 16, EACH = 4;

shared uint counts[DIGITS];
shared uint blockCounts[DIGITS / BLOCK];
shared uvec3 chosen; // the digit of the entry sought, its rank among those that have that digit, and their number

// choose sets chosen from the counts.
void choose(const uint rank) {
    const uint t = gl_LocalInvocationIndex;
    if (t < DIGITS / BLOCK) {
        uint sum = 0;
        [[unroll]] for (uint i = 0; i < BLOCK; i++) sum += counts[t * BLOCK + (i + t) % BLOCK];
        blockCounts[t] = sum;
    }
    barrier();
    if (t < DIGITS / BLOCK) {
        uint before = 0;
        [[unroll]] for (uint i = 0; i < DIGITS / BLOCK; i++) before += i < t ? blockCounts[i] : 0;
        if (rank - before < blockCounts[t]) {
            [[unroll]] for (uint i = 0; i < BLOCK; i++) {
                const uint n = counts[t * BLOCK + i];
                if (rank - before < n) chosen = uvec3(t * BLOCK + i, rank - before, n);
                before += n;
            }
        }
    }
    barrier();
}

// placed returns an entry that is zero but for one byte.
Entry placed(const uint value, const uint byte) {
    return Entry(uvec3(equal(uvec3(byte / 4), uvec3(0, 1, 2))) * (value << byte % 4 * 8));
}

void main() {
    const uint t = gl_LocalInvocationIndex, row = groupIndex();
    if (row >= count(1)) return;
    Entry known = Entry(0), sought = Entry(0); // the bits that are settled, and their values
    uint rank = extra(RANK).x, candidates = count(0);
    for (uint left = 4 + sizeOf(DTYPE); left > 0 && candidates > 1; left--) {
        const uint byte = left - 1;
        if (byte < 4 && count(0) >> 8 * byte == 0) continue; // no item is that large
        for (uint i = t; i < DIGITS; i += GROUP) counts[i] = 0;
        barrier();
        for (uint first = t; first < count(0); first += EACH * GROUP) {
            Entry mine[EACH];
            [[unroll]] for (uint n = 0; n < EACH; n++) mine[n] = entryOf(min(first + n * GROUP, count(0) - 1), row);
            [[unroll]] for (uint n = 0; n < EACH; n++) {
                const uint word = byte < 4 ? mine[n].x : byte < 8 ? mine[n].y : mine[n][WORDS - 1];
                const bool candidate = first + n * GROUP < count(0) && (mine[n] & known) == sought;
                if (candidate) atomicAdd(counts[word >> byte % 4 * 8 & DIGITS - 1], 1);
            }
        }
        barrier();
        choose(rank);
        known |= placed(DIGITS - 1, byte);
        sought |= placed(chosen.x, byte);
        rank = chosen.y;
        candidates = chosen.z;
    }
    for (uint item = t; item < count(0); item += GROUP) {
        const Entry e = entryOf(item, row);
        if ((e & known) == sought) emit(row, extra(RANK).x, e);
    }
}
