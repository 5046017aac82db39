// The instructions on integers. Included once for each type T, of WIDTH bits.
#include "ops_any.glsl"

bool to_bool(const T a) { return a != 0; }
bool op_lt(const T a, const T b) { return a < b; }
bool op_le(const T a, const T b) { return a <= b; }

T op_add(const T a, const T b) { return a + b; }
T op_sub(const T a, const T b) { return a - b; }
T op_mul(const T a, const T b) { return a * b; }
T op_min(const T a, const T b) { return min(a, b); }
T op_max(const T a, const T b) { return max(a, b); }
T op_neg(const T a) { return -a; }
T op_abs(const T a) { return a < 0 ? -a : a; }

// Dividing by 0 is undefined, and so is dividing the least number by -1; both give a * b.
T op_div(const T a, const T b) {
    const bool awkward = b == 0 || b == -1;
    const T q = quotient(a, awkward ? T(1) : b);
    return awkward ? a * b : q;
}
T op_rem(const T a, const T b) { return b == 0 ? T(0) : a - op_div(a, b) * b; }
T op_floordiv(const T a, const T b) {
    const T q = op_div(a, b);
    return q - T(all(bvec3(b != 0, q * b != a, (a ^ b) < 0)));
}
T op_mod(const T a, const T b) { return b == 0 ? T(0) : a - op_floordiv(a, b) * b; }

T op_pow(const T a, const T b) {
    T result = T(b >= 0 || a == 1 || a == -1), base = a;
    for (T exponent = b < 0 ? b & 1 : b; exponent != 0; exponent >>= 1) {
        if ((exponent & 1) != 0) result *= base;
        base *= base;
    }
    return result;
}

T op_and(const T a, const T b) { return a & b; }
T op_or(const T a, const T b) { return a | b; }
T op_xor(const T a, const T b) { return a ^ b; }
T op_not(const T a) { return ~a; }
T op_shl(const T a, const T b) { return b < 0 || b >= WIDTH ? T(0) : a << int(b); }
T op_shr(const T a, const T b) { return a >> (b < 0 || b >= WIDTH ? WIDTH - 1 : int(b)); }

#undef T
#undef WIDTH
