// Takes the maximum or the mean of a window for each item of axis 0, which is all of the output.
//variants: f32 f64(-DFLOAT64)
#version 460
#include "exact.glsl"
#include "space.glsl"

layout(constant_id = 6) const uint LANES = 1; // channels in a packet
layout(constant_id = 7) const uint OP = 0;    // MAX or SUM
layout(constant_id = 8) const uint TYPE = 0;
layout(constant_id = 9) const uint DTYPE = 0;
layout(constant_id = 10) const bool INDEXED = false;
// The sizes of a small window, whose loops then unroll; or zeros.
layout(constant_id = 11) const int DEPTH = 0;
layout(constant_id = 12) const int HEIGHT = 0;
layout(constant_id = 13) const int WIDTH = 0;
#include "combine.glsl"

// IN steps only through images and channels. The three from CORNER have no memory: they give each coordinate of the
// window's first tap.
const uint OUT = 0, INDICES = 1, IN = 2, CORNER = 3;
// Each extra from SIZE has a dimension's size and stride in the input, each from TAPS its taps and dilation, and each
// from COUNTED the range of coordinates whose taps count in a mean. DIVISOR overrides those if it is not 0.
const uint SIZE = 0, TAPS = 3, COUNTED = 6, DIVISOR = 9;

ivec3 firstOf(const uint i) { return ivec3(extra(i).x, extra(i + 1).x, extra(i + 2).x); }
ivec3 secondOf(const uint i) { return ivec3(extra(i).y, extra(i + 1).y, extra(i + 2).y); }

Bits mean(const Bits sum, const int divisor) {
#ifdef FLOAT64
    if (TYPE == DOUBLE) return bits_float64(from_float64(sum) / divisor);
#endif
    if (TYPE == FLOAT32) return bits_float32(exactDivide(from_float32(sum), float(divisor)));
    if (TYPE == INT64) return bits_int64(from_int64(sum) / extend(divisor));
    return bits_int32(from_int32(sum) / divisor);
}

void main() {
    const uint item = (groupIndex() * GROUP + gl_LocalInvocationIndex) * LANES, size = sizeOf(DTYPE);
    if (item >= count(0)) return;
    const ivec3 sizes = firstOf(SIZE), strides = secondOf(SIZE), dilation = secondOf(TAPS);
    const ivec3 taps = firstOf(TAPS) * int(WIDTH == 0);
    ivec3 corner;
    [[unroll]] for (uint d = 0; d < 3; d++) {
        corner[d] = int(addressOf(CORNER + d)) + int(offsetAlong(CORNER + d, 0, item));
    }
    const uint64_t image = addressAt(IN, size, offsetAlong(IN, 0, item));

    Bits best[LANES];
    int index[LANES];
    [[unroll]] for (uint lane = 0; lane < LANES; lane++) {
        best[lane] = identity();
        index[lane] = -1;
    }
    int counted = 0;
    [[unroll]] for (int z = 0; z < DEPTH + taps.x; z++)
    [[unroll]] for (int y = 0; y < HEIGHT + taps.y; y++)
    [[unroll]] for (int x = 0; x < WIDTH + taps.z; x++) {
        const ivec3 at = corner + ivec3(z, y, x) * dilation, terms = at * strides;
        const bool inside = all(lessThan(uvec3(at), uvec3(sizes)));
        counted += int(all(lessThan(uvec3(at - firstOf(COUNTED)), uvec3(secondOf(COUNTED)))));
        const uint offset = inside ? terms.x + terms.y + terms.z : 0; // no branch, so that the loads overlap
        const Packet packet = loadPacket(image + uint64_t(offset) * size, size * LANES);
        [[unroll]] for (uint lane = 0; lane < LANES; lane++) {
            const Bits v = inside ? widen(element(packet, size, lane), DTYPE) : identity();
            const bool take = any(bvec3(index[lane] < 0, beats(v, best[lane]), isNaN(v)));
            if (INDEXED && inside && take) index[lane] = (at.x * sizes.y + at.y) * sizes.z + at.z;
            best[lane] = combine(best[lane], v);
        }
    }

    const int divisor = extra(DIVISOR).x != 0 ? int(extra(DIVISOR).x) : max(counted, 1);
    Packet packet = emptyPacket();
    [[unroll]] for (uint lane = 0; lane < LANES; lane++) {
        packet = withElement(packet, size, lane, narrow(OP == SUM ? mean(best[lane], divisor) : best[lane], DTYPE));
        const uint64_t address = addressAt(INDICES, 8, offsetAlong(INDICES, 0, item + lane));
        if (INDEXED) storeBits(address, 8, bits_int64(extend(index[lane])));
    }
    storePacket(addressAt(OUT, size, offsetAlong(OUT, 0, item)), size * LANES, packet);
}
