// Strided operands over a space of up to three axes, each of which is any number of dimensions, flattened. An item is
// a position along an axis. The arguments are:
//
//   shape     a byte for the rank of each axis, then one for the number of operands
//   counts    the items along each of the three axes, each below 2^31
//   dims      the size and the multiplier of each dimension, axis by axis, fastest first
//   operands  for each, an address and then a stride in elements for each dimension
//   extras    pairs of words, which are the shader's own
//linkable
#ifndef SPACE_GLSL
#define SPACE_GLSL
#include "common.glsl"

layout(constant_id = 4) const uint SHAPE = 0;    // zero if only the arguments have it
layout(constant_id = 5) const bool LONG = false; // whether strides, and offsets made of them, need 64 bits

// The shape is pushed even if the arguments are in the parameter block. It is read at every step, and each load from
// the block adds to the time that a software driver takes to build a pipeline, under validation many times over.
uint shapeByte(const uint i) { return (SHAPE != 0 ? SHAPE : push.words[0]) >> 8 * i & 255u; }
uint firstDim(const uint axis) {
    return (axis > 0 ? shapeByte(0) : 0) + (axis > 1 ? shapeByte(1) : 0) + (axis > 2 ? shapeByte(2) : 0);
}
uint count(const uint axis) { return arg(1 + axis); }
uint operandAt(const uint k) { return 4 + 2 * firstDim(3) + k * (2 + firstDim(3) * (LONG ? 2 : 1)); }
uint64_t addressOf(const uint k) { return arg64(operandAt(k)); }

Bits extra(const uint i) { return argPair(operandAt(shapeByte(3)) + 2 * i); }
uint64_t extra64(const uint i) { return packUint2x32(extra(i)); }

// sumOffsets adds two offsets in one operand.
int64_t sumOffsets(const int64_t a, const int64_t b) { return LONG ? a + b : int64_t(int(a) + int(b)); }

// strided returns the offset of n steps of a stride, of which only the low word counts unless LONG.
int64_t strided(const uint n, const Bits stride) {
    return LONG ? int64_t(n) * int64_t(packUint2x32(stride)) : int64_t(int(n * stride.x));
}

// strideAt returns one of the strides that start at an argument.
Bits strideAt(const uint strides, const uint d) { return LONG ? argPair(strides + 2 * d) : Bits(arg(strides + d), 0); }

// offsetAlong returns how many elements of operand k lie between item 0 of an axis and the given item.
int64_t offsetAlong(const uint k, const uint axis, const uint item) {
    const uint first = firstDim(axis), rank = shapeByte(axis), strides = operandAt(k) + 2;
    if (rank == 0) return 0;
    // Loading this first also keeps lavapipe from crashing in the loop, under GPU-assisted validation.
    const Bits slowest = strideAt(strides, first + rank - 1);
    int64_t offset = 0;
    uint rest = item;
    [[unroll]] for (uint i = 1; i < rank; i++) {
        const uint d = first + i - 1;
        const uvec2 size = argPair(4 + 2 * d); // with its multiplier
        const uint outer = divideBy(rest, size.x, size.y);
        offset = sumOffsets(offset, strided(rest - outer * size.x, strideAt(strides, d)));
        rest = outer;
    }
    return sumOffsets(offset, strided(rest, slowest));
}

// addressAt returns the address of an element of operand k, whose elements have the given size.
uint64_t addressAt(const uint k, const uint size, const int64_t offset) {
    return addressOf(k) + (LONG ? uint64_t(offset) : uint64_t(uint(offset))) * size;
}

// addressIn returns the address of operand k at an item of axis 0 and an item of axis 1.
uint64_t addressIn(const uint k, const uint size, const uint item0, const uint item1) {
    return addressAt(k, size, sumOffsets(offsetAlong(k, 0, item0), offsetAlong(k, 1, item1)));
}

#endif
