// What the shaders of matrix products and convolutions share: their operands, and the way from sums to the output.
//
// The space has the output's columns on axis 0, its rows on axis 1 and its batch on axis 2. A line is a row of A or a
// column of B, and the sums run along the depth of the lines. Defining INTEGER or FLOAT64 changes the type of the sums.
#ifndef PRODUCT_GLSL
#define PRODUCT_GLSL
#define PURE_LOADS
#include "lanes.glsl"

layout(constant_id = 6) const uint LANES = 1;
layout(constant_id = 7) const bool SPREAD = false; // as in pointwise.comp
layout(constant_id = 8) const uint AXIS = 0;       // along which the lanes lie
layout(constant_id = 9) const uint DTYPE = FLOAT32;
layout(constant_id = 10) const uint SIZE = 4; // of an element of A or B

// The operands. B has the place of the epilogue's input 0, which is never loaded.
const uint OUT = 0, A = 1, B = 2;
// The first extras. The two after DEPTH are A's and B's strides along it, and GRID is the including shader's.
const uint DEPTH = 0, GRID = 3;

#if defined(FLOAT64)
#define Sum double
#define Sums dvec4
Sum valueOf(const Bits bits) { return from_float64(bits); }
Bits bitsOf(const Sum sum) { return bits_float64(sum); }
#elif defined(INTEGER)
#define Sum int64_t
#define Sums i64vec4
Sum valueOf(const Bits bits) { return DTYPE == INT64 ? from_int64(bits) : extend(from_int32(widen(bits, DTYPE))); }
Bits bitsOf(const Sum sum) { return bits_int64(sum); }
#else
#define Sum float
#define Sums vec4
Sum valueOf(const Bits bits) { return from_float32(widen(bits, DTYPE)); }
Bits bitsOf(const Sum sum) { return bits_float32(sum); }
#endif

uint axisOf(const uint side) { return side == A ? 1 : 0; }

// times returns the offset of n steps of the stride that an extra holds.
int64_t times(const uint n, const uint stride) { return strided(n, extra(stride)); }

uint64_t addressOfElement(const uint side, const int64_t offset) { return addressAt(side, SIZE, offset); }

uvec2 first; // the column and the row of lane 0
uint laneStep = 1, batchItem = 0, part = 0;
Sum laneSums[LANES];

uvec2 laneItems(const uint lane) { return first + lane * laneStep * uvec2(AXIS == 0, AXIS == 1); }
bool laneLive(const uint lane) { return lane == 0 || laneItems(lane)[AXIS] < count(AXIS); }

// liveItems returns the column and the row of a lane, or of lane 0 if it is not live.
uvec2 liveItems(const uint lane) {
    uvec2 items = first;
    if (laneLive(lane)) items[AXIS] = laneItems(lane)[AXIS];
    return items;
}

// The parts of a split depth each have an output of their own, one after another.
int64_t laneOffset(const uint k, const uint lane) {
    const uvec2 items = liveItems(lane);
    const int64_t start = offsetAlong(k, 2, batchItem) + int(part * count(0) * count(1) * count(2));
    return sumOffsets(sumOffsets(start, offsetAlong(k, 1, items.y)), offsetAlong(k, 0, items.x));
}

// computedLane is where the epilogue finds its input 0.
Bits computedLane(const uint lane) { return bitsOf(laneSums[lane]); }

#endif
