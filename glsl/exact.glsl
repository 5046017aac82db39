// Division, remainder and square root as IEEE 754 defines them, which GLSL's own are not. Where fma rounds once and
// the arguments are of ordinary size, it corrects the driver's estimate; otherwise integers do.
#ifndef EXACT_GLSL
#define EXACT_GLSL
#include "dtype.glsl"

float exactFma(const float a, const float b, const float c) {
    precise float r = fma(a, b, c);
    return r;
}

uint magnitudeBits(const float x) { return floatBitsToUint(x) & ~SIGN_BIT; }
float copySign(const float x, const float s) {
    return uintBitsToFloat(magnitudeBits(x) | floatBitsToUint(s) & SIGN_BIT);
}

// ordinary reports whether x lies so far inside the range that nothing computed from two such numbers leaves it.
bool ordinary(const float x) { return all(bvec2(abs(x) > 1e-18, abs(x) < 1e18)); }

// estimable reports whether fma can correct the driver's estimate of a / b.
bool estimable(const float a, const float b) {
    return FUSED_FMA && all(bvec2(any(bvec2(ordinary(a), magnitudeBits(a) == 0)), ordinary(b)));
}

// special reports whether x is zero, infinite or NaN.
bool special(const float x) { return magnitudeBits(x) - 1 >= INF_BITS - 1; }

// unitOrSpecial replaces a number that is not special by 1 with its sign, so that flushing cannot make a zero of it.
float unitOrSpecial(const float x) { return special(x) ? x : copySign(1.0, x); }

// split returns m and e such that |x| = m * 2^e and 2^23 <= m < 2^24, for x not special.
ivec2 split(const float x) {
    const int bits = int(magnitudeBits(x)), shift = max(23 - findMSB(bits), 0);
    return ivec2((bits << shift) & 0x7fffff | 0x800000, max(bits >> 23, 1) - 150 - shift);
}

// join returns m * 2^e, rounded to nearest even, for 0 < m < 2^29.
float join(const int m, const int e) {
    const int top = findMSB(m), biased = top + e + 127, drop = min(top - 23 + max(1 - biased, 0), 30);
    const int kept = drop <= 0 ? m << -drop : (m + (1 << drop - 1) - 1 + (m >> drop & 1)) >> drop;
    return uintBitsToFloat(min(uint(clamp(biased - 1, 0, 255) << 23) + uint(kept), INF_BITS));
}

float exactDivide(const float a, const float b) {
    if (estimable(a, b)) {
        float r = 1.0 / b;
        r = exactFma(exactFma(-b, r, 1.0), r, r);
        precise float q = a * r;
        return copySign(exactFma(exactFma(-b, q, a), r, q), q);
    }
    const ivec2 x = split(a), y = split(b);
    int q = int(float(x.x) / float(y.x) * 67108864.0); // 2^26
    int r = (x.x << 26) - q * y.x;                     // small, though its terms wrap
    const int coarse = int(floor(float(r) / float(y.x)));
    r -= coarse * y.x;
    const int fine = r < 0 ? -1 : int(r >= y.x);
    q += coarse + fine;
    float result = join(q | int(r != fine * y.x), x.y - y.y - 26);
    if (special(a) || special(b)) {
        const float inverse = magnitudeBits(b) == 0 ? INF : isinf(b) ? 0.0 : unitOrSpecial(b);
        result = unitOrSpecial(a) * inverse;
    }
    return copySign(result, uintBitsToFloat(floatBitsToUint(a) ^ floatBitsToUint(b)));
}

float exactSqrt(const float a) {
    if (FUSED_FMA && a > 1e-30 && a < 1e30) {
        const float r = inversesqrt(a);
        precise float s = a * r;
        return exactFma(exactFma(-s, s, a), 0.5 * r, s);
    }
    if (special(a) || floatBitsToInt(a) < 0) return magnitudeBits(a) == 0 || a == INF ? a : NAN;
    const ivec2 x = split(a);
    const int shift = 24 - (x.y & 1);
    int q = int(sqrt(float(x.x) * float(1 << shift)));
    q += int(round(float((x.x << shift) - q * q) / float(2 * q)));
    const int r = (x.x << shift) - q * q; // small, though its terms wrap
    return join(q + int(r > q) - int(r <= -q), (x.y - shift) / 2);
}

float exactRemainder(const float a, const float b) {
    const float x = abs(a), y = abs(b);
    if (FUSED_FMA && ordinary(b) && x < y * 1048576.0) {
        float q = trunc(x / y);
        const float r = exactFma(-q, y, x);
        q += r < 0 ? -1.0 : float(r >= y);
        return q == 0 ? a : copySign(exactFma(-q, y, x), a);
    }
    if (magnitudeBits(a) >= INF_BITS || magnitudeBits(b) - 1 >= INF_BITS) return NAN;
    if (magnitudeBits(a) < magnitudeBits(b)) return a;
    const ivec2 n = split(a), d = split(b);
    uint64_t m = uint64_t(n.x);
    for (int left = n.y - d.y; left >= 0; left -= 40) m = (m << min(left, 40)) % uint64_t(d.x); // at most 7 times
    return copySign(m == 0 ? 0.0 : join(int(m), d.y), a);
}

#ifdef FLOAT64
const uint64_t INF_BITS64 = 0x7ff0000000000000ul;

uint64_t magnitudeBits(const double x) { return doubleBitsToUint64(x) << 1 >> 1; }
double copySign(const double x, const double s) {
    return uint64BitsToDouble(magnitudeBits(x) | doubleBitsToUint64(s) >> 63 << 63);
}

// Hardware that has float64 divides it and takes its roots with correct rounding.
double exactDivide(const double a, const double b) {
    precise double q = a / b;
    return q;
}
double exactSqrt(const double a) { return a < 0 ? double(NAN) : sqrt(a); }

double exactRemainder(const double a, const double b) {
    const uint64_t x = magnitudeBits(a), y = magnitudeBits(b), one = 1ul << 52;
    if (x >= INF_BITS64 || y - 1 >= INF_BITS64) return double(NAN);
    if (x < y) return a;
    const int ex = max(int(x >> 52), 1), ey = max(int(y >> 52), 1);
    const uint64_t divisor = y - uint64_t(ey - 1) * one;
    uint64_t m = x - uint64_t(ex - 1) * one;
    for (int left = ex - ey; left >= 0; left -= 11) m = (m << min(left, 11)) % divisor; // at most 186 times
    const uvec2 halves = unpackUint2x32(m);
    const int top = halves.y != 0 ? 32 + findMSB(halves.y) : findMSB(halves.x), shift = min(52 - top, ey - 1);
    return copySign(m == 0 ? 0.0lf : uint64BitsToDouble((m << shift) + uint64_t(ey - 1 - shift) * one), a);
}
#endif

#endif
