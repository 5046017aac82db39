// The combiners, on the bits of wide values. The including shader declares the constants OP and TYPE, a wide dtype.
#ifndef COMBINE_GLSL
#define COMBINE_GLSL
#include "dtype.glsl"

// The numbers are those of backend.Combiner.
const uint SUM = 0, PROD = 1, MAX = 2, MIN = 3, REPLACE = 4;

// beats reports whether Max or Min prefers a to b. NaN beats all but itself.
#define BEATS(a, b) (OP == MAX ? a > b : a < b)
#define FLOAT_BEATS(a, b) all(not(bvec2(OP == MAX ? a <= b : a >= b, isnan(b))))
bool beats(const Bits a, const Bits b) {
#ifdef FLOAT64
    if (TYPE == DOUBLE) return FLOAT_BEATS(from_float64(a), from_float64(b));
#endif
    if (TYPE == FLOAT32) return FLOAT_BEATS(from_float32(a), from_float32(b));
    if (TYPE == INT64) return BEATS(from_int64(a), from_int64(b));
    return BEATS(from_int32(a), from_int32(b));
}

bool isNaN(const Bits a) {
#ifdef FLOAT64
    if (TYPE == DOUBLE) return isnan(from_float64(a));
#endif
    return TYPE == FLOAT32 && isnan(from_float32(a));
}

#define ARITHMETIC(a, b) (OP == SUM ? a + b : a * b)
Bits combine(const Bits a, const Bits b) {
    if (OP == REPLACE) return b;
    if (OP == MAX || OP == MIN) return beats(b, a) ? b : a;
#ifdef FLOAT64
    if (TYPE == DOUBLE) return bits_float64(ARITHMETIC(from_float64(a), from_float64(b)));
#endif
    if (TYPE == FLOAT32) return bits_float32(ARITHMETIC(from_float32(a), from_float32(b)));
    if (TYPE == INT64) return bits_int64(ARITHMETIC(from_int64(a), from_int64(b)));
    if (TYPE == BOOL) return OP == SUM ? a | b : a & b;
    return bits_int32(ARITHMETIC(from_int32(a), from_int32(b)));
}

// identity returns the value that combine ignores.
Bits identity() {
    if (OP == SUM) return Bits(0);
    if (TYPE == BOOL) return bits_bool(OP != MAX);
    if (TYPE == FLOAT32) return bits_float32(OP == PROD ? 1.0 : OP == MAX ? -INF : INF);
    if (TYPE == DOUBLE) return Bits(0, OP == PROD ? 0x3ff00000u : OP == MAX ? 0xfff00000u : 0x7ff00000u);
    if (OP == PROD) return Bits(1, 0);
    if (TYPE == INT64) return Bits(OP == MAX ? 0u : ~0u, OP == MAX ? SIGN_BIT : ~SIGN_BIT);
    return Bits(OP == MAX ? SIGN_BIT : ~SIGN_BIT, 0);
}

// compact tells the compiler that the high word of a narrower value, as from shared memory, is zero.
Bits compact(const Bits bits) { return TYPE == INT64 || TYPE == DOUBLE ? bits : Bits(bits.x, 0); }

#endif
