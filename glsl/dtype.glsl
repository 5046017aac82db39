// Conversions between elements in memory and values. from_D widens the bits of dtype D, and bits_D rounds or wraps a
// value of D's wide type to them. Defining FLOAT64 adds that dtype.
#ifndef DTYPE_GLSL
#define DTYPE_GLSL
#include "common.glsl"

// The numbers are those of tensor.DType.
const uint BOOL = 1, UINT8 = 2, INT8 = 3, INT16 = 4, INT32 = 5, INT64 = 6;
const uint FLOAT16 = 7, BFLOAT16 = 8, FLOAT32 = 9, DOUBLE = 10;

const uint SIGN_BIT = 0x80000000u, INF_BITS = 0x7f800000u;
#define INF uintBitsToFloat(INF_BITS)
#define NAN uintBitsToFloat(0x7fc00000u)

uint sizeOf(const uint dtype) {
    if (dtype <= INT8) return 1;
    if (dtype == INT32 || dtype == FLOAT32) return 4;
    return dtype == INT64 || dtype == DOUBLE ? 8 : 2;
}

Bits makeBits(const uint low, const uint high) { return Bits(low, high); }

bool from_bool(const Bits b) { return b.x != 0; }
int from_uint8(const Bits b) { return int(b.x); }
int from_int8(const Bits b) { return bitfieldExtract(int(b.x), 0, 8); }
int from_int16(const Bits b) { return bitfieldExtract(int(b.x), 0, 16); }
int from_int32(const Bits b) { return int(b.x); }
int64_t from_int64(const Bits b) { return int64_t(packUint2x32(b)); }
float from_bfloat16(const Bits b) { return uintBitsToFloat(b.x << 16); }
float from_float32(const Bits b) { return uintBitsToFloat(b.x); }
float from_float16(const Bits b) {
    if (NATIVE_HALF) return unpackHalf2x16(b.x).x;
    const uint magnitude = b.x & 0x7fffu;
    const uint normal = (magnitude << 13) + (magnitude >= 0x7c00u ? 0x70000000u : 0x38000000u);
    const uint denormal = floatBitsToUint(float(magnitude) / 16777216.0);
    return uintBitsToFloat((magnitude < 0x400u ? denormal : normal) | (b.x & 0x8000u) << 16);
}

Bits bits_bool(const bool x) { return Bits(x, 0); }
Bits bits_uint8(const int x) { return Bits(x & 0xff, 0); }
Bits bits_int8(const int x) { return Bits(x & 0xff, 0); }
Bits bits_int16(const int x) { return Bits(x & 0xffff, 0); }
Bits bits_int32(const int x) { return Bits(x, 0); }
Bits bits_int64(const int64_t x) { return unpackUint2x32(uint64_t(x)); }
Bits bits_float32(const float x) { return Bits(floatBitsToUint(x), 0); }
Bits bits_bfloat16(const float x) {
    const uint b = floatBitsToUint(x);
    return Bits(isnan(x) ? 0x7fc0u : (b + 0x7fffu + (b >> 16 & 1u)) >> 16, 0);
}
Bits bits_float16(const float x) {
    if (NATIVE_HALF) return Bits(packHalf2x16(vec2(x, 0)), 0);
    const uint b = floatBitsToUint(x), magnitude = b & ~SIGN_BIT;
    precise float aligned = abs(x) + 0.5; // whose last place is that of float16's denormals
    uint h = min((magnitude - 0x38000000u + 0xfffu + (b >> 13 & 1u)) >> 13, 0x7c00u);
    if (magnitude < 0x38800000u) h = floatBitsToUint(aligned) - 0x3f000000u;
    if (magnitude > INF_BITS) h = 0x7e00u;
    return Bits(h | (b & SIGN_BIT) >> 16, 0);
}

// extend is int64_t(x). Mesa 22 miscompiles comparisons of that with constants.
int64_t extend(const int x) { return from_int64(Bits(x, x >> 31)); }

#ifdef FLOAT64
double from_float64(const Bits b) { return packDouble2x32(b); }
Bits bits_float64(const double x) { return unpackDouble2x32(x); }
#endif

// widen turns the bits of a dtype into those of its wide type, and narrow turns them back.
Bits widen(const Bits b, const uint dtype) {
    if (dtype == INT8) return bits_int32(from_int8(b));
    if (dtype == INT16) return bits_int32(from_int16(b));
    if (dtype == FLOAT16) return bits_float32(from_float16(b));
    if (dtype == BFLOAT16) return bits_float32(from_bfloat16(b));
    return b;
}

Bits narrow(const Bits b, const uint dtype) {
    if (dtype == UINT8 || dtype == INT8) return bits_int8(from_int32(b));
    if (dtype == INT16) return bits_int16(from_int32(b));
    if (dtype == FLOAT16) return bits_float16(from_float32(b));
    if (dtype == BFLOAT16) return bits_bfloat16(from_float32(b));
    return b;
}

#endif
