// Attention as in attend.comp, on the matrices of VK_NV_cooperative_matrix2, which keep the scores in registers. The
// rows of Q, K, V and the output are whole packets, of one dtype.
//variants: f16(-DHALF=float16_t --target-env=vulkan1.3) bf16(-DHALF=bfloat16_t -DBRAIN --target-env=vulkan1.3)
#version 460
#include "cooperative.glsl"
#extension GL_NV_cooperative_matrix2 : require
#include "attention.glsl"

layout(constant_id = 8) const uint QUERIES = 64;
layout(constant_id = 9) const uint KEYS = 64;
layout(constant_id = 10) const uint WIDTH = 64; // of a row of Q, K or V, at most
// The clamp modes, for blocks of keys that are whole and for all else. One may be the undefined mode, which is faster,
// if the constants above divide the sizes that it meets.
layout(constant_id = 11) const uint WHOLE_CLAMP = 1;
layout(constant_id = 12) const uint CLAMP = 1;

#define Scores coopmat<float, gl_ScopeWorkgroup, QUERIES, KEYS, gl_MatrixUseAccumulator>
#define Sums coopmat<float, gl_ScopeWorkgroup, QUERIES, WIDTH, gl_MatrixUseAccumulator>

layout(buffer_reference, std430, buffer_reference_align = 16) buffer Halves { HALF at[]; };

Halves headOf(const uint k) { return Halves(addressIn(k, 2, 0, 0)); }
uint heightOf(const uint k) { return k == K || k == V ? keys() : queries(); }

// ROWS_OF is where some rows of an operand lie. Masking the stride tells the driver that it is aligned.
#define ROWS_OF(k, first, n, clamp) sliceTensorLayoutNV(                                                            \
    setTensorLayoutStrideNV(setTensorLayoutDimensionNV(createTensorLayoutNV(2, clamp), heightOf(k), widthOf(k)),    \
                            strideOf(k, 2) & ~7u, 1),                                                               \
    first, n, 0, WIDTH)

// The functions that matrices apply. An element's row and column come first.
float scored(const uint row, const uint column, const float product, const uint query, const uint key) {
    return fma(product, scale(), biasOf(query + row, key + column));
}
float hidden(const uint row, const uint column, const float score, const uint query, const uint key) {
    return key + column < keysSeen(query + row) ? score : -INF;
}
float higher(const uint row, const uint column, const float a, const float b) { return max(a, b); }
float weighed(const uint row, const uint column, const float score, const float peak) { return weightOf(score, peak); }
float inverted(const uint row, const uint column, const float total) { return inverseOf(total); }
float greater(const float a, const float b) { return max(a, b); }
float added(const float a, const float b) { return a + b; }
float either(const float a, const float b) { return a; }

uint firstQuery;
coopmat<HALF, gl_ScopeWorkgroup, QUERIES, WIDTH, gl_MatrixUseA> q;
Scores peaks;
Sums sums, totals;

// attendTo takes in a block of keys.
void attendTo(const uint firstKey, const bool whole) {
    coopmat<HALF, gl_ScopeWorkgroup, WIDTH, KEYS, gl_MatrixUseB> k;
    coopmat<HALF, gl_ScopeWorkgroup, KEYS, WIDTH, gl_MatrixUseB> v;
#define LOAD_BLOCK(clamp)                                                                                           \
    coopMatLoadTensorNV(k, headOf(K).at, 0, ROWS_OF(K, firstKey, KEYS, clamp), createTensorViewNV(2, false, 1, 0)); \
    coopMatLoadTensorNV(v, headOf(V).at, 0, ROWS_OF(V, firstKey, KEYS, clamp));
    if (whole) { LOAD_BLOCK(WHOLE_CLAMP) } else { LOAD_BLOCK(CLAMP) }
    Scores scores = coopMatMulAdd(q, k, Scores(0.0)), highest, fading;
    coopMatPerElementNV(scores, scores, scored, firstQuery, firstKey);
    if (firstKey + KEYS > keysSeen(firstQuery)) coopMatPerElementNV(scores, scores, hidden, firstQuery, firstKey);

    coopMatReduceNV(highest, scores, gl_CooperativeMatrixReduceRowNV, greater);
    coopMatPerElementNV(highest, highest, higher, peaks);
    coopMatPerElementNV(fading, peaks, weighed, highest);
    coopMatPerElementNV(scores, scores, weighed, highest);
    peaks = highest;

    Sums factors, more;
    coopMatReduceNV(factors, fading, gl_CooperativeMatrixReduceRowNV, either);
    coopMatReduceNV(more, scores, gl_CooperativeMatrixReduceRowNV, added);
    totals = totals * factors + more;
    sums = coopMatMulAdd(coopmat<HALF, gl_ScopeWorkgroup, QUERIES, KEYS, gl_MatrixUseA>(scores), v, sums * factors);
}

void main() {
    firstQuery = (arg(OWN) - gl_WorkGroupID.x) * QUERIES;
    coopMatLoadTensorNV(q, headOf(Q).at, 0, ROWS_OF(Q, firstQuery, QUERIES, CLAMP));
    peaks = Scores(-INF);
    sums = totals = Sums(0.0);
    const uint end = keysSeen(min(firstQuery + QUERIES, queries()) - 1);
    const uint wholeEnd = WHOLE_CLAMP == CLAMP ? end : min(end, keys() / KEYS * KEYS);
    [[dont_unroll]] for (uint firstKey = 0; firstKey < wholeEnd; firstKey += KEYS) attendTo(firstKey, true);
    if (WHOLE_CLAMP != CLAMP && wholeEnd < end) attendTo(wholeEnd, false);
    coopMatPerElementNV(totals, totals, inverted);
    coopMatStoreTensorNV(coopmat<HALF, gl_ScopeWorkgroup, QUERIES, WIDTH, gl_MatrixUseAccumulator>(sums * totals),
                         headOf(OUT).at, 0, ROWS_OF(OUT, firstQuery, QUERIES, CLAMP));
}
