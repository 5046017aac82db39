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
// The clamp mode, which may be the undefined one if the constants above divide the sizes.
layout(constant_id = 11) const uint CLAMP = 1;

#define Layout tensorLayoutNV<2, CLAMP>
#define Scores coopmat<float, gl_ScopeWorkgroup, QUERIES, KEYS, gl_MatrixUseAccumulator>
#define Sums coopmat<float, gl_ScopeWorkgroup, QUERIES, WIDTH, gl_MatrixUseAccumulator>

layout(buffer_reference, std430, buffer_reference_align = 16) buffer Halves { HALF at[]; };

Halves headOf(const uint k) { return Halves(addressIn(k, 2, 0, 0)); }

// rowsOf returns where some rows of an operand lie. Masking the stride tells the driver that it is aligned.
Layout rowsOf(const uint k, const uint first, const uint n) {
    Layout whole = createTensorLayoutNV(2, CLAMP);
    whole = setTensorLayoutDimensionNV(whole, k == K || k == V ? keys() : queries(), widthOf(k));
    return sliceTensorLayoutNV(setTensorLayoutStrideNV(whole, strideOf(k, 2) & ~7u, 1), first, n, 0, WIDTH);
}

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

void main() {
    const uint firstQuery = (arg(OWN) - gl_WorkGroupID.x) * QUERIES;
    coopmat<HALF, gl_ScopeWorkgroup, QUERIES, WIDTH, gl_MatrixUseA> q;
    coopMatLoadTensorNV(q, headOf(Q).at, 0, rowsOf(Q, firstQuery, QUERIES));
    Scores peaks = Scores(-INF);
    Sums sums = Sums(0.0), totals = Sums(0.0);
    const uint end = keysSeen(min(firstQuery + QUERIES, queries()) - 1);
    [[dont_unroll]] for (uint firstKey = 0; firstKey < end; firstKey += KEYS) {
        coopmat<HALF, gl_ScopeWorkgroup, WIDTH, KEYS, gl_MatrixUseB> k;
        coopmat<HALF, gl_ScopeWorkgroup, KEYS, WIDTH, gl_MatrixUseB> v;
        coopMatLoadTensorNV(k, headOf(K).at, 0, rowsOf(K, firstKey, KEYS), createTensorViewNV(2, false, 1, 0));
        coopMatLoadTensorNV(v, headOf(V).at, 0, rowsOf(V, firstKey, KEYS));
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
    coopMatPerElementNV(totals, totals, inverted);
    coopMatStoreTensorNV(coopmat<HALF, gl_ScopeWorkgroup, QUERIES, WIDTH, gl_MatrixUseAccumulator>(sums * totals),
                         headOf(OUT).at, 0, rowsOf(OUT, firstQuery, QUERIES));
}
