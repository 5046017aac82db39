// The float32 transcendentals, within a few units in the last place over the whole range and with C's special cases.
// GLSL's own promise neither. Nothing here needs fma to round once.
#ifndef TRANSCENDENTAL_GLSL
#define TRANSCENDENTAL_GLSL
#include "exact.glsl"

const float LN2_HIGH = 0.693145751953125, LN2_LOW = 1.4286068202862268e-6; // the first has 15 bits
const float LOG2_E = 1.44269504;
const float PI = 3.14159265358979, PI_LOW = -8.742278e-8;

// A Pair is an unevaluated sum, whose y is small beside its x.
#define Pair vec2

// orderedSum returns a + b exactly, given that |a| >= |b| or a is zero.
Pair orderedSum(const float a, const float b) {
    precise float sum = a + b;
    precise float error = (a - sum) + b;
    return Pair(sum, error);
}

// product returns a * b, to about 46 bits or better.
Pair product(const float a, const float b) {
    precise float p = a * b;
    if (FUSED_FMA) return Pair(p, exactFma(a, b, -p));
    const vec2 high = uintBitsToFloat(floatBitsToUint(vec2(a, b)) & 0xfffff000u);
    precise vec2 low = vec2(a, b) - high;
    precise float error = ((high.x * high.y - p) + high.x * low.y + low.x * high.y) + low.x * low.y;
    return Pair(p, error);
}

// residue returns a * b + c with hardly more than one rounding, given that the two nearly cancel.
float residue(const float a, const float b, const float c) {
    if (FUSED_FMA) return exactFma(a, b, c);
    const Pair p = product(a, b);
    precise float sum = (p.x + c) + p.y;
    return sum;
}

// poly evaluates at t the polynomial with the given coefficients, highest first.
float poly(const float t, const float a, const float b, const float c, const float d) {
    return fma(fma(fma(a, t, b), t, c), t, d);
}

float twoTo(const int n) { return intBitsToFloat(n + 127 << 23); }

// Adding ROUNDER to a small number rounds it to a whole one, which the low bits of the sum then hold.
const float ROUNDER = 12582912.0;
int wholeIn(const float sum) { return floatBitsToInt(sum) - floatBitsToInt(ROUNDER); }

// expParts returns (r, small, n + ROUNDER) such that exp(x + low) = (1 + r + small) * 2^n, for |x| < 170.
vec3 expParts(const float x, const float low) {
    precise float sum = fma(x, LOG2_E, ROUNDER), n = sum - ROUNDER, coarse = fma(n, -LN2_HIGH, x);
    const Pair r = orderedSum(coarse, fma(n, -LN2_LOW, low));
    const float t = r.x;
    const float series = poly(t, fma(fma(t, 1.0 / 5040, 1.0 / 720), t, 1.0 / 120), 1.0 / 24, 1.0 / 6, 0.5);
    return vec3(t, fma(t * t, series, r.y), sum);
}

// mantissaOf returns 1 + r + small, given what expParts returns, and timesPower multiplies that by 2^n.
float mantissaOf(const vec3 parts) {
    const Pair sum = orderedSum(1.0, parts.x);
    precise float result = sum.x + (sum.y + parts.y);
    return result;
}

float timesPower(const float mantissa, const int n) {
    precise float result = mantissa * twoTo(n >> 1) * twoTo(n - (n >> 1));
    return result;
}

// nativeExp leaves to the driver's exp2 only a small argument, unless the result is out of range.
float nativeExp(const float x) {
    const float rounder = ROUNDER + 127; // with the bias of an exponent
    precise float biased = fma(clamp(x, -87.0, 88.0), LOG2_E, rounder), n = biased - rounder;
    precise float rest = fma(n, -LN2_LOW, fma(n, -LN2_HIGH, x)) * LOG2_E;
    return exp2(rest) * intBitsToFloat(floatBitsToInt(biased) << 23);
}

float op_exp(const float x) {
    if (NATIVE_EXP) return nativeExp(x);
    const vec3 parts = expParts(clamp(x, -110.0, 90.0), 0.0);
    return isnan(x) ? x : timesPower(mantissaOf(parts), wholeIn(parts.z));
}

float op_expm1(const float x) {
    const vec3 parts = expParts(clamp(x, -20.0, 89.0), 0.0);
    const float scale = twoTo(wholeIn(parts.z) - 1); // half, lest it overflow
    precise float result = ((scale - 0.5) + scale * parts.x + scale * parts.y) * 2.0;
    return abs(x) > 1e-9 ? result : x;
}

// The polynomial is a least-squares fit, at Chebyshev nodes, of tanh(x)/x - 1 in x^2.
float op_tanh(const float x) {
    const float t = x * x, lead = fma(fma(t, 1.58565002e-3, -7.41102509e-3), t, 0.0213038087);
    const float near = fma(x * t, poly(t, lead, -0.0538524925, 0.13332221, -0.333332972), x);
    const float far = 1.0 - 2.0 / (exp2(min(abs(x), 10.0) * (2 * LOG2_E)) + 1.0);
    return copySign(abs(x) >= 0.8 ? far : near, x);
}

// nearOne returns (m, e) such that |x| = m * 2^e, with m between the roots of 1/2 and 2, for x not special.
vec2 nearOne(const float x) {
    const int magnitude = int(magnitudeBits(x));
    const bool denormal = magnitude < 0x800000;
    const int bits = denormal ? floatBitsToInt(float(magnitude)) : magnitude, e = bits - 0x3f3504f3 >> 23;
    return vec2(intBitsToFloat(bits - (e << 23)), denormal ? e - 149 : e);
}

// atanhTail returns 2 atanh(s) / s - 2, given the square of an s up to 0.172. The polynomial is a least-squares fit.
float atanhTail(const float t) { return t * poly(t, 0.231247607, 0.285650798, 0.399998096, 2.0 / 3); }

// logPair returns log |x| to about 30 bits, for x not special.
Pair logPair(const float x) {
    const float m = nearOne(x).x, e = nearOne(x).y;

    // log m = 2 atanh s, where s = f / (2 + f) and f = m - 1.
    precise float f = m - 1.0, inverse = 1.0 / (m + 1.0), s = f * inverse;
    precise float sLow = residue(-s, f, fma(s, -2.0, f)) * inverse;
    const float t = s * s, tail = s * atanhTail(t);
    const Pair head = orderedSum(e * LN2_HIGH, 2.0 * s);
    return orderedSum(head.x, tail + (head.y + fma(e, LN2_LOW, 2.0 * fma(sLow, t, sLow))));
}

// logPlus returns log x + small.
float logPlus(const float x, const float small) {
    const vec2 parts = nearOne(x);
    const float f = parts.x - 1.0, s = f / (2.0 + f); // so that 2s = f - sf
    precise float result = fma(parts.y, LN2_HIGH, f + fma(s, atanhTail(s * s) - f, fma(parts.y, LN2_LOW, small)));
    if (floatBitsToUint(x) - 1 < INF_BITS - 1) return result;
    return magnitudeBits(x) == 0 ? -INF : x == INF ? INF : NAN;
}

float op_log(const float x) { return logPlus(x, 0.0); }

float op_log1p(const float x) {
    const Pair u = orderedSum(max(1.0, x), min(1.0, x));
    return abs(x) > 1e-9 ? logPlus(u.x, x < 1e9 ? u.y / u.x : 0.0) : x;
}

float op_pow(const float x, const float y) {
    const Pair l = logPair(x), p = product(y, l.x);
    const vec3 parts = expParts(p.x, fma(y, l.y, p.y));
    float result = mantissaOf(parts);
    const int n = wholeIn(parts.z);
    if (all(bvec3(x > 0, x < INF, abs(p.x) < 86.0))) return intBitsToFloat(floatBitsToInt(result) + (n << 23));

    const bool integer = y == trunc(y), odd = integer && abs(y) < 16777216.0 && (int(y) & 1) != 0;
    result = timesPower(result, n);
    if (special(x) || !(abs(p.x) < 128.0)) result = (abs(x) > 1.0) == (y > 0) ? INF : 0.0;
    if (!special(x) && floatBitsToInt(x) < 0 && !integer) result = NAN;
    if (abs(x) == 1.0 && integer) result = 1.0;
    if (isnan(x) || isnan(y)) result = NAN;
    if (x == 1.0 || magnitudeBits(y) == 0) result = 1.0;
    return odd && floatBitsToInt(x) < 0 ? -result : result;
}

// twoOverPi returns the 32 bits of 2/pi that start at a position, where 32 is that of the first after the point.
uint twoOverPi(const int position) {
    const uint words[8] = {
        0u, 0xa2f9836eu, 0x4e441529u, 0xfc2757d1u, 0xf534ddc0u, 0xdb629599u, 0x3c439041u, 0xfe5163abu,
    };
    return uint(packUint2x32(uvec2(words[(position >> 5) + 1], words[position >> 5])) >> 32 - (position & 31));
}

// A quadrant is (r, n) such that |x| = r + n pi/2, modulo 2 pi, with |r| about pi/4 at most. This one is for |x| < 400.
vec2 nearQuadrant(const float x) {
    precise float n = fma(abs(x), 2.0 / PI, ROUNDER) - ROUNDER;
    precise float coarse = fma(n, -2.6063062250614166e-5, fma(n, -1.570770263671875, abs(x)));
    precise float r = fma(n, -6.077100506506192e-11, coarse);
    return vec2(r, n);
}

vec2 farQuadrant(const float x) {
    // Payne and Hanek's method: only 96 bits of 2/pi bear on the product modulo 4.
    const ivec2 parts = split(x);
    const uint64_t m = uint64_t(parts.x);
    const int at = parts.y + 30;
    const uint64_t turns = (m * twoOverPi(at) << 32) + m * twoOverPi(at + 32) + (m * twoOverPi(at + 64) >> 32);
    const float r = float(int64_t(turns << 2)) * (PI / 2 / 18446744073709551616.0);
    return vec2(special(x) ? NAN : r, float(uint(turns + (1ul << 61) >> 62)));
}

// sine returns the sine of the angle in a quadrant, plus some quarters of a turn.
float sine(const vec2 quadrant, const int quarters) {
    const float r = quadrant.x, t = r * r;
    const int n = int(quadrant.y) + quarters;
    const float s = fma(r * t, poly(t, 1.0 / 362880, -1.0 / 5040, 1.0 / 120, -1.0 / 6), r);
    const float c = poly(t, fma(fma(t, -1.0 / 3628800, 1.0 / 40320), t, -1.0 / 720), 1.0 / 24, -0.5, 1.0);
    return uintBitsToFloat(floatBitsToUint((n & 1) == 0 ? s : c) ^ uint(n & 2) << 30);
}

// turnedSine returns sin(|x| + quarters pi/2). The usual case comes before the branch, where a driver can share its
// work between the sine and the cosine of one angle.
float turnedSine(const float x, const int quarters) {
    const float usual = sine(nearQuadrant(x), quarters);
    return abs(x) < 400.0 ? usual : sine(farQuadrant(x), quarters);
}

// oddFunction returns f(x), given f(|x|), for an odd f whose slope at 0 is 1.
float oddFunction(const float x, const float value) { return abs(x) < 1e-9 ? x : x < 0 ? -value : value; }

float op_sin(const float x) { return oddFunction(x, turnedSine(x, 0)); }
float op_cos(const float x) { return turnedSine(x, 1); }

float op_tan(const float x) {
    const vec2 q = abs(x) < 400.0 ? nearQuadrant(x) : farQuadrant(x);
    return oddFunction(x, exactDivide(sine(q, 0), sine(q, 1)));
}

// The polynomials are least-squares fits at Chebyshev nodes: of erf(x)/x - 1 in x^2, and of log2 erfc(1 + u).
float op_erf(const float x) {
    const float t = x * x, u = min(abs(x), 4.0) - 1.0;
    const float near = poly(t, poly(t, 7.88249713e-5, -8.018855e-4, 5.18931194e-3, -0.0268543288),
                            0.112835975, -0.376126269, 0.128379166);
    const float far = poly(u, poly(u, 2.21133816e-4, -2.46494923e-3, 0.0140534844, -0.0597553096),
                           -1.21638919, -3.80722235, -2.66841673);
    return abs(x) >= 1.0 ? copySign(1.0 - exp2(far), x) : fma(x, near, x);
}

float op_atan2(const float y, const float x) {
    const uint ax = magnitudeBits(x), ay = magnitudeBits(y);
    float ratio = exactDivide(uintBitsToFloat(min(ax, ay)), uintBitsToFloat(max(ax, ay)));
    if (ax == ay) ratio = float(ax != 0);
    const bool large = ratio > 0.41421356; // tan(pi/8)
    const float r = large ? (ratio - 1.0) / (ratio + 1.0) : ratio, t = r * r;
    const float series = poly(t, fma(t, -0.06459035, 0.107461949), -0.142642229, 0.199995498, -0.333333318);
    precise float angle = fma(r * t, series, r);
    if (large) angle = (angle + PI_LOW / 4) + PI / 4;
    if (ay > ax) angle = (PI_LOW / 2 - angle) + PI / 2;
    if (floatBitsToInt(x) < 0) angle = (PI_LOW - angle) + PI;
    return max(ax, ay) > INF_BITS ? NAN : copySign(angle, y);
}

#endif
