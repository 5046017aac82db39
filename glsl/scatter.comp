// Combines elements into an output at offsets that are data. Only elements that differ along axis 0 alone can meet.
// Nothing depends on the order in which invocations run. There are four methods:
//
//   WALK       An invocation takes an item of axis 1 and goes through axis 0 in order.
//   CONTEST    For Max and Min of four bytes: each element meets its target in an atomic operation.
//   CLAIM      For Replace: each element raises its target's claim from zero to its own item. In the next job, WRITE,
//              those that hold their claims write.
//   APPLY      Axis 0 has been sorted by target, and the invocation at the head of each run of equal targets combines
//              the run. It skips ahead by what SUMMARIZE has left: level n holds, for each aligned block of
//              2^(n*FAN_BITS) sorted elements, the combination of the run with which the block starts.
//variants: f32 f64(-DFLOAT64)
#version 460
#extension GL_KHR_memory_scope_semantics : require
#include "space.glsl"

layout(constant_id = 6) const uint STAGE = 0;
layout(constant_id = 7) const uint AXIS = 0; // along which neighbouring invocations lie
layout(constant_id = 8) const uint OP = 0;
layout(constant_id = 9) const uint TYPE = 0;
layout(constant_id = 10) const uint DTYPE = 0;
layout(constant_id = 11) const uint KEY_SIZE = 8;
layout(constant_id = 12) const uint LANES = 1; // rows that an invocation takes; to APPLY, they must share their keys
#include "combine.glsl"

const uint WALK = 0, CONTEST = 1, CLAIM = 2, WRITE = 3, SUMMARIZE = 4, APPLY = 5;
// Once sorted, OFFSETS counts from item 0 of axis 0, and ORDER has the item that each element was.
const uint OUT = 0, IN = 1, OFFSETS = 2, ORDER = 3;
// WINDOW and LENGTH are the output's window. SCRATCH is the address of the claims, or of the summaries. LEVEL is the
// level to summarize, or one more than the last; and the invocations along axis 0. APART is the rows between lanes.
// STARTS, and one more extra for each level, is where that level starts in SCRATCH.
const uint WINDOW = 0, LENGTH = 1, SCRATCH = 2, LEVEL = 3, APART = 4, STARTS = 5;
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

uint64_t summaryAt(const uint level, const uint item, const uint row) {
    const uint64_t block = item >> FAN_BITS * level;
    return extra64(SCRATCH) + (extra64(STARTS + level - 1) + block * count(1) + row) * sizeOf(TYPE);
}

// EACH_LANE does a statement for one lane or for four. It stands for a loop, which NVIDIA's compiler would unroll too
// late to keep the arrays in registers.
#define AT_LANE(n, statement) { const uint lane = n; statement; }
#define EACH_LANE(statement) { \
    AT_LANE(0, statement)      \
    if (LANES > 1) { AT_LANE(1, statement) AT_LANE(2, statement) AT_LANE(3, statement) } }

uint rows[4]; // past the last row, they repeat the first
Bits keys[4], results[4];
uint64_t positions[4];
bool inside[4];

bool laneLive(const uint lane) { return lane == 0 || rows[lane] != rows[0]; }
Memory4 claimOf(const uint lane) { return Memory4(extra64(SCRATCH) + 4 * positions[lane]); }

// run combines the sorted elements from first on that share its key, up to end, using the levels below LEVEL.
void run(const uint first, const uint end) {
    const Bits key = keyAt(first, rows[0]);
    // The test is at the top because older lavapipes go on changing what a do-while loop leaves while other
    // invocations are still in it. There are at most 2^(FAN_BITS+1) turns a level.
    for (uint item = first; item < end && keyAt(item, rows[0]) == key;) {
        const uint level = OP == REPLACE ? 0 : min(uint(findLSB(item)) / FAN_BITS, extra(LEVEL).x - 1);
        const uint original = loadBits(addressIn(ORDER, 8, item, rows[0]), 4).x;
        Bits values[4];
        if (level == 0) EACH_LANE(values[lane] = valueAt(original, rows[lane]))
        else EACH_LANE(values[lane] = loadBits(summaryAt(level, item, rows[lane]), sizeOf(TYPE)))
        EACH_LANE(results[lane] = item == first ? values[lane] : combine(results[lane], values[lane]))
        item += 1u << FAN_BITS * level;
    }
}

// aim finds the target that a lane's key gives from an item, and combines what is there with the lane's result.
void aim(const uint lane, const uint item) {
    const uint size = sizeOf(DTYPE);
    uint64_t position;
    inside[lane] = target(keys[lane], item, rows[lane], position) && laneLive(lane);
    positions[lane] = inside[lane] ? position : 0ul;
    if (OP != REPLACE && STAGE != CONTEST) {
        const Bits old = widen(loadBits(extra64(WINDOW) + positions[lane] * size, size), DTYPE);
        results[lane] = combine(old, results[lane]);
    }
    if (STAGE == WRITE) inside[lane] = all(bvec2(inside[lane], claimOf(lane).value == item));
}

// update combines the results into their targets. It loads for all lanes before it stores.
void update(const uint item) {
    const uint size = sizeOf(DTYPE);
    EACH_LANE(aim(lane, item))
    EACH_LANE(if (inside[lane]) storeBits(extra64(WINDOW) + positions[lane] * size, size, narrow(results[lane], DTYPE)))
}

layout(buffer_reference, std430, buffer_reference_align = 4) buffer Signed4 { int value; };

// contest raises or lowers a target to a value. As integers, positive floats keep their order and negative ones reverse
// it. A NaN is given the sign with which it prevails, and one that is already there is left alone.
void contest(const uint64_t position, const Bits value) {
    const uint64_t address = extra64(WINDOW) + 4 * position;
    const uint held = atomicLoad(Memory4(address).value, gl_ScopeDevice, gl_StorageSemanticsNone, gl_SemanticsRelaxed);
    if (isNaN(Bits(held, 0)) || beats(Bits(held, 0), value)) return;
    const uint bits = isNaN(value) ? floatBitsToUint(NAN) | (OP == MAX ? 0 : SIGN_BIT) : value.x;
    if (TYPE == FLOAT32 && bits >= SIGN_BIT) {
        if (OP == MAX) atomicMin(Memory4(address).value, bits);
        else atomicMax(Memory4(address).value, bits);
    } else {
        if (OP == MAX) atomicMax(Signed4(address).value, int(bits));
        else atomicMin(Signed4(address).value, int(bits));
    }
}

void main() {
    const uint n = groupIndex() * GROUP + gl_LocalInvocationIndex, items = extra(LEVEL).y;
    const uint apart = extra(APART).x;
    if (n >= items * apart) return;
    const uint item = AXIS == 0 ? n % items : n / apart, row = AXIS == 0 ? n / items : n % apart;
    EACH_LANE(rows[lane] = row + lane * apart < count(1) ? row + lane * apart : row)
    EACH_LANE(results[lane] = Bits(0))

    if (STAGE == WALK || STAGE == WRITE) {
        for (uint i = item; i < (STAGE == WALK ? count(0) : item + 1); i++) {
            EACH_LANE(keys[lane] = keyAt(i, rows[lane]); results[lane] = valueAt(i, rows[lane]))
            update(i);
        }
    } else if (STAGE == SUMMARIZE) {
        const uint level = extra(LEVEL).x, first = item << FAN_BITS * level;
        run(first, min(first + (1u << FAN_BITS * level), count(0)));
        EACH_LANE(storeBits(summaryAt(level, first, rows[lane]), sizeOf(TYPE), results[lane]))
    } else if (STAGE == APPLY) {
        const Bits key = keyAt(item, row);
        const uint neighbour = OP == REPLACE ? item + 1 : item - 1; // the last of a run has no need of the others
        if (neighbour < count(0) && keyAt(neighbour, row) == key) return;
        run(item, count(0));
        EACH_LANE(keys[lane] = key)
        update(0);
    } else {
        EACH_LANE(keys[lane] = keyAt(item, rows[lane]))
        if (STAGE == CONTEST) EACH_LANE(results[lane] = valueAt(item, rows[lane]))
        EACH_LANE(aim(lane, item))
        if (STAGE == CONTEST) EACH_LANE(if (inside[lane]) contest(positions[lane], results[lane]))
        else EACH_LANE(if (inside[lane]) atomicMax(claimOf(lane).value, item))
    }
}
