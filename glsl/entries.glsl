// What the sorts share. They order entries along axis 0, for each item of axis 1. An entry is the item that it came
// from, and then a key whose unsigned order is the one wanted; so no two are equal, and every sort is stable.
// Without KEY64, an entry has room for only half of a 64-bit key.
#include "dtype.glsl"
#include "space.glsl"

layout(constant_id = 6) const uint DTYPE = 0;

const uint VALUES = 0, INDICES = 1, IN = 2;
// A job reads runs of entries at the address FROM, unless it is the first, and writes them at TO, or else to the
// outputs. RUNS_IN and RUNS_OUT are the entries in a run and the runs in a row. ORDER is whether they descend.
const uint RUNS_IN = 0, RUNS_OUT = 1, ORDER = 2, FROM = 3, TO = 4;

#ifdef KEY64
#define Entry uvec3
const uint WORDS = 3, ENTRY_SIZE = 16;
#else
#define Entry uvec2
const uint WORDS = 2, ENTRY_SIZE = 8;
#endif
const Entry LAST = Entry(~0u);

uint64_t signBit() { return 1ul << 8 * sizeOf(DTYPE) - 1; }

uint64_t infinity() {
    if (DTYPE == FLOAT16) return 0x7c00ul;
    if (DTYPE == BFLOAT16) return 0x7f80ul;
    return DTYPE == FLOAT32 ? uint64_t(INF_BITS) : 0x7ff0000000000000ul;
}

Bits inputAt(const uint item, const uint row) {
    return loadBits(addressIn(IN, sizeOf(DTYPE), item, row), sizeOf(DTYPE));
}

// keyOf gives a float a key that is as far from the middle as its magnitude, but has all NaNs last.
uvec2 keyOf(const uint item, const uint row) {
    const uint64_t bits = packUint2x32(inputAt(item, row)), middle = signBit(), magnitude = bits & middle - 1;
    uint64_t key = DTYPE <= UINT8 ? bits : bits ^ middle;
    if (DTYPE >= FLOAT16) key = bits >= middle ? middle - magnitude : key;
    if (DTYPE >= FLOAT16 && magnitude > infinity()) key = middle + infinity() + 1;
    return unpackUint2x32(extra(ORDER).x != 0 ? ~key : key);
}

Entry entryOf(const uint item, const uint row) { return Entry(uvec3(item, keyOf(item, row))); }

// valueOf undoes entryOf. It goes back to the input only for half keys, and for zeros and NaNs, which share keys.
Bits valueOf(const Entry e, const uint row) {
    if (sizeOf(DTYPE) > 4 * (WORDS - 1)) return inputAt(e.x, row);
    const uint64_t middle = signBit(), stored = packUint2x32(uvec2(e.y, e[WORDS - 1]));
    const uint64_t key = (extra(ORDER).x != 0 ? ~stored : stored) & 2 * middle - 1;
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
