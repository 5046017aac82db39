// Evaluates a program and combines its values along axis 0, for each item of axis 1. Axis 0 may be cut into parts,
// each with results of its own, which a later job combines.
//variants: f32 f64(-DFLOAT64)
#version 460
#include "lanes.glsl"

layout(constant_id = 6) const uint LANES = 1;
layout(constant_id = 7) const bool SPREAD = false; // as in pointwise.comp
layout(constant_id = 8) const uint AXIS = 0;       // along which lanes and neighbouring invocations lie
layout(constant_id = 9) const uint OP = 0;
layout(constant_id = 10) const uint TYPE = 0;
layout(constant_id = 11) const uint OUT_SIZE = 4;
layout(constant_id = 12) const bool INDEXED = false;
layout(constant_id = 13) const uint AHEAD = 1; // steps whose loads are in flight together
#include "combine.glsl"

// The operands before the program's inputs. An index is read from SOURCE, if there is one, and else counts from BASE.
const uint OUT = 0, INDICES = 1, SOURCE = 2;
// The extras before the program's. TEAM is the log of the invocations that share a result, and the steps of each.
const uint TEAM = 0, PARTS = 1, BASE = 2, DIVISOR = 3;

uvec2 first; // the items of lane 0
uint laneStep;
Bits best[LANES];
uint bestItem[LANES];
shared Bits sharedBest[GROUP];
shared uint sharedItem[GROUP];

uvec2 laneItems(const uint lane) { return first + lane * laneStep * uvec2(AXIS == 0, AXIS == 1); }
bool laneLive(const uint lane) { return lane == 0 || laneItems(lane)[AXIS] < count(AXIS); }
int64_t laneOffset(const uint k, const uint lane) {
    uvec2 items = first;
    if (laneLive(lane)) items[AXIS] = laneItems(lane)[AXIS];
    return sumOffsets(offsetAlong(k, 0, items.x), offsetAlong(k, 1, items.y));
}

void merge(const uint lane, const Bits value, const uint item) {
    if (!INDEXED) {
        best[lane] = combine(best[lane], value);
    } else if (beats(value, best[lane]) || item < bestItem[lane] && !beats(best[lane], value)) {
        best[lane] = value;
        bestItem[lane] = item;
    }
}

// accumulate is where the program leaves its values.
void accumulate(const uint lane, const Bits value) {
    if (INDEXED) { // a lane's items only grow, so it has no ties to break
        const bool live = laneLive(lane), better = beats(value, best[lane]);
        best[lane] = live && better ? value : best[lane];
        bestItem[lane] = live && better ? laneItems(lane).x : bestItem[lane];
    } else {
        best[lane] = combine(best[lane], mix(identity(), value, bvec2(laneLive(lane)))); // a branch would split loads
    }
}

// finish is the stub that divides a result, if need be, and converts it to the output's dtype.
Bits finish(const Bits result) { return result; }

void store(const uint lane, const uint part) {
    const uint kept = laneItems(lane).y, slot = part * count(1);
    storeBits(addressAt(OUT, OUT_SIZE, offsetAlong(OUT, 1, kept) + slot), OUT_SIZE, finish(best[lane]));
    if (!INDEXED) return;
    Bits index = unpackUint2x32(extra64(BASE) + bestItem[lane]);
    if (addressOf(SOURCE) != 0) index = loadBits(addressIn(SOURCE, 8, min(bestItem[lane], count(0) - 1), kept), 8);
    storeBits(addressAt(INDICES, 8, offsetAlong(INDICES, 1, kept) + slot), 8, index);
}

void main() {
    const uint t = gl_LocalInvocationIndex, steps = extra(TEAM).y;
    const uvec2 threads = uvec2(1u << extra(TEAM).x, GROUP >> extra(TEAM).x);
    const uint fast = t & threads[AXIS] - 1, slow = t >> findMSB(threads[AXIS]);
    const uvec2 place = AXIS == 0 ? uvec2(fast, slow) : uvec2(slow, fast);
    // Mesa misfolds a choice between constant vectors, so this one is by component.
    const uvec2 lanes = uvec2(AXIS == 0 ? LANES : 1, AXIS == 0 ? 1 : LANES), span = threads * lanes;
    const uint blocks = ceilDiv(count(1), span.y), part = groupIndex() / blocks;
    if (part >= extra(PARTS).x) return;
    first = uvec2(part * steps, groupIndex() - part * blocks) * span + (SPREAD ? place : place * lanes);
    laneStep = SPREAD ? threads[AXIS] : 1;

    [[unroll]] for (uint lane = 0; lane < LANES; lane++) {
        best[lane] = identity();
        bestItem[lane] = laneItems(lane).x;
    }
    const uint end = first.y < count(1) ? min(first.x + steps * span.x, count(0)) : 0;
    [[dont_unroll]] while (AHEAD > 1 && first.x + (AHEAD - 1) * span.x < end) {
        [[unroll]] for (uint i = 0; i < AHEAD; i++, first.x += span.x) program();
    }
    for (; first.x < end; first.x += span.x) program();
    if (AXIS == 0) {
        [[unroll]] for (uint lane = 1; lane < LANES; lane++) merge(0, best[lane], bestItem[lane]);
    }

    const uint apart = AXIS == 0 ? 1 : threads.y;
    [[unroll]] for (uint lane = 0; lane < lanes.y; lane++) {
        for (uint gap = threads.x / 2; gap > 0; gap /= 2) {
            if (place.x >= gap && place.x < 2 * gap) {
                sharedBest[t] = best[lane];
                if (INDEXED) sharedItem[t] = bestItem[lane];
            }
            barrier();
            const uint other = t + gap * apart;
            if (place.x < gap) merge(lane, compact(sharedBest[other]), INDEXED ? sharedItem[other] : 0);
        }
        if (place.x == 0 && laneItems(lane).y < count(1)) store(lane, part);
        if (lanes.y > 1) barrier();
    }
}
