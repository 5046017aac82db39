// The input of a convolution, seen as the A of a product: a row is an output position, and the depth runs over the taps
// and, within each, the channels. Vectors hold a width, a height and a third dimension, in that order.
#ifndef WINDOW_GLSL
#define WINDOW_GLSL
#include "product.glsl"

// A byte each for the kernel, stride, padding and dilation of a planar window, or zero if only the extras have them.
layout(constant_id = 14) const uint WINDOW_X = 0;
layout(constant_id = 15) const uint WINDOW_Y = 0;
const bool PLANAR = WINDOW_X != 0;

// The extras. The first three are a size and its multiplier, and those from SOLID on are absent if PLANAR.
const uint OUT_WIDTH = 4, OUT_HEIGHT = 5, CHANNELS = 6, IMAGE_STRIDE = 7, IN_STRIDES = 8, IN_SIZES = 9, FIRST_ROW = 10;
const uint SOLID = 11, OUT_THIRD = 12, WINDOW = 13;
const uint KERNEL = 0, STRIDE = 1, PADDING = 2, DILATION = 3;

ivec3 window(const uint field) {
    if (PLANAR) return ivec3(WINDOW_X >> 8 * field & 255u, WINDOW_Y >> 8 * field & 255u, field != PADDING);
    return ivec3(extra(WINDOW + 2 * field), extra(WINDOW + 2 * field + 1).x);
}

// peel divides n by the size in an extra, and returns the remainder.
uint peel(inout uint n, const uint size) {
    const uint whole = n;
    n = divideBy(whole, extra(size).x, extra(size).y);
    return whole - n * extra(size).x;
}

// A Place is a position in the input, which may lie outside it, or the distance between two.
struct Place {
    ivec3 at;
    int64_t offset;
};

Place placeAt(const ivec3 at, const int64_t start) {
    const ivec3 steps = at * ivec3(extra(IN_STRIDES), PLANAR ? 0 : extra(SOLID).x);
    return Place(at, sumOffsets(start, steps.x + steps.y + steps.z));
}

// cornerOf returns the place of the first tap of a row.
Place cornerOf(const uint row) {
    uint rest = row + extra(FIRST_ROW).x;
    const uint x = peel(rest, OUT_WIDTH), y = peel(rest, OUT_HEIGHT), z = PLANAR ? 0 : peel(rest, OUT_THIRD);
    return placeAt(ivec3(x, y, z) * window(STRIDE) - window(PADDING), times(rest, IMAGE_STRIDE));
}

// tapAt returns the distance from a corner to a channel of a tap.
Place tapAt(const uint tap, const uint channel) {
    const uvec3 kernel = window(KERNEL);
    const uint line = tap / kernel.x;
    const uvec3 at = uvec3(tap % kernel.x, PLANAR ? line : line % kernel.y, PLANAR ? 0 : line / kernel.y);
    return placeAt(ivec3(at) * window(DILATION), times(channel, DEPTH + A));
}

// tapAlong is tapAt for a position along the depth.
Place tapAlong(const uint depth) {
    uint tap = depth;
    const uint channel = peel(tap, CHANNELS);
    return tapAt(tap, channel);
}

bool inside(const ivec3 at) { return all(lessThan(uvec3(at), uvec3(extra(IN_SIZES), PLANAR ? 1 : extra(SOLID).y))); }

#endif
