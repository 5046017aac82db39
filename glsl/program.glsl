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
#define T int
#define WIDTH 32
#include "ops_int.glsl"

int64_t to_int64(const int64_t a) { return a; }
#define T int64_t
#define WIDTH 64
#include "ops_int.glsl"

#define T float
#include "ops_float.glsl"

#ifdef FLOAT64
#define T double
#include "ops_float.glsl"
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
