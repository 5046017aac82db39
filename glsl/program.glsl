// The instructions of pointwise programs. A shader that includes this is completed at run time: the backend gives each
// of its stubs a body that is a list of calls to the functions here, and drops the functions that are not called.
// Instruction x is op_x, and a cast to the wide type D is to_D. Parameters must be const, so that they are values.
//linkable
#ifndef PROGRAM_GLSL
#define PROGRAM_GLSL
#include "transcendental.glsl"

#define T bool
#include "ops_any.glsl"
#undef T
int64_t to_int64(const bool a) { return extend(int(a)); }
bool to_bool(const bool a) { return a; }
bool op_lt(const bool a, const bool b) { return !a && b; }
bool op_le(const bool a, const bool b) { return !a || b; }
bool op_and(const bool a, const bool b) { return a && b; }
bool op_or(const bool a, const bool b) { return a || b; }
bool op_xor(const bool a, const bool b) { return a != b; }
bool op_not(const bool a) { return !a; }

int64_t to_int64(const int a) { return extend(a); }
int quotient(const int a, const int b) { return a / b; }
#define T int
#define WIDTH 32
#include "ops_int.glsl"

int64_t to_int64(const int64_t a) { return a; }

// GPUs divide integers in software, and the time grows faster than their width.
int64_t quotient(const int64_t a, const int64_t b) {
    if (all(equal(ivec2(a >> 32, b >> 32), ivec2(a, b) >> 31))) return extend(int(a) / int(b));
    return a / b;
}

#define T int64_t
#define WIDTH 64
#include "ops_int.glsl"

#define T float
#include "ops_float.glsl"

// A modest quotient, once rounded, is the result or one more, and the sign of the exact remainder tells which.
float op_floordiv(const float a, const float b) {
    precise float inverse = 1.0 / b, q = a * inverse, nearest = roundEven(q);
    if (!all(bvec2(estimable(a, b), abs(q) < 262144.0))) return floorDivide(a, b);
    return copySign(nearest - float(exactFma(-nearest, b, a) * inverse < 0), q);
}

#ifdef FLOAT64
#define T double
#include "ops_float.glsl"
double op_floordiv(const double a, const double b) { return floorDivide(a, b); }
#endif

// op_random is Philox2x32-10.
int64_t op_random(const int64_t counter, const int64_t key) {
    uvec2 x = bits_int64(counter);
    [[unroll]] for (uint i = 0; i < 10; i++) {
        uint high, low;
        umulExtended(0xd256d193u, x.x, high, low);
        x = uvec2(high ^ uint(key) + i * 0x9e3779b9u ^ x.y, low);
    }
    return from_int64(x);
}

#endif
