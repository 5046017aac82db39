// The exact instructions on floats. Included once for each type T. Those that round are precise, so that a driver
// does not fuse or reorder them.
#include "ops_any.glsl"

int64_t to_int64(const T a) { return int64_t(a); }
bool to_bool(const T a) { return magnitudeBits(a) != 0; }
bool op_lt(const T a, const T b) { return a < b; }
bool op_le(const T a, const T b) { return a <= b; }

T op_add(const T a, const T b) { precise T r = a + b; return r; }
T op_sub(const T a, const T b) { precise T r = a - b; return r; }
T op_mul(const T a, const T b) { precise T r = a * b; return r; }
T op_muladd(const T a, const T b, const T c) { precise T r = fma(a, b, c); return r; }
T op_div(const T a, const T b) { return exactDivide(a, b); }
T op_rem(const T a, const T b) { return exactRemainder(a, b); }
T op_sqrt(const T a) { return exactSqrt(a); }

T op_min(const T a, const T b) { return a < b || isnan(a) ? a : b; }
T op_max(const T a, const T b) { return a > b || isnan(a) ? a : b; }
T op_copysign(const T a, const T b) { return copySign(a, b); }
T op_abs(const T a) { return copySign(a, T(1)); }
T op_neg(const T a) { return copySign(a, -copySign(T(1), a)); }

T op_floor(const T a) { return copySign(floor(a), a); }
T op_ceil(const T a) { return copySign(ceil(a), a); }
T op_trunc(const T a) { return copySign(trunc(a), a); }
T op_round(const T a) { return copySign(roundEven(a), a); }

// crosses reports whether the remainder r is not zero and differs from b in sign.
bool crosses(const T r, const T b) { return magnitudeBits(r) != 0 && copySign(T(1), r) != copySign(T(1), b); }

T op_mod(const T a, const T b) {
    const T r = exactRemainder(a, b);
    return crosses(r, b) ? op_add(r, b) : r;
}

T floorDivide(const T a, const T b) {
    const T r = magnitudeBits(b) == 0 ? T(0) : exactRemainder(a, b);
    const T q = op_sub(exactDivide(op_sub(a, r), b), T(crosses(r, b))), below = floor(q);
    if (q == 0) return copySign(T(0), copySign(T(1), a) * copySign(T(1), b));
    return op_sub(q, below) > 0.5 ? below + 1 : below;
}

#undef T
