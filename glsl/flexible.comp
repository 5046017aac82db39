// Multiplies matrices with VK_NV_cooperative_matrix2, whose matrices belong to a whole work group and whose driver
// arranges the way from memory. Both operands have whole packets, and lines that lie evenly apart.
//variants: f16(-DHALF=float16_t --target-env=vulkan1.3) bf16(-DHALF=bfloat16_t -DBRAIN --target-env=vulkan1.3)
#version 460
#include "cooperative.glsl"
#extension GL_NV_cooperative_matrix2 : require
#include "blocking.glsl"

// The clamp mode, which may be the undefined one if tiles and stretches divide the sizes.
layout(constant_id = 30) const uint CLAMP = 1;
#define Layout tensorLayoutNV<2, CLAMP>

layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Halves { HALF at[]; };

shared vec4 cells[CELLS];
#define asSums(x) (x)

#define MatrixSums coopmat<float, gl_ScopeWorkgroup, ROWS, COLUMNS, gl_MatrixUseAccumulator>
#include "finish.glsl"

// stretchOf returns where a stretch of a side lies. Masking the stride tells the driver that it is aligned.
Layout stretchOf(const uint side, const uint depth) {
    const uint axis = axisOf(side);
    Layout whole = createTensorLayoutNV(2, CLAMP);
    if (walkOf(side) == WHOLE_ACROSS) {
        whole = setTensorLayoutDimensionNV(whole, end, count(axis));
        whole = setTensorLayoutStrideNV(whole, extra(DEPTH + side).x & ~7u, 1);
        return sliceTensorLayoutNV(whole, depth & ~7u, STRETCH, origin[axis] & ~7u, linesOf(side));
    }
    whole = setTensorLayoutDimensionNV(whole, count(axis), end);
    whole = setTensorLayoutStrideNV(whole, uint(offsetAlong(side, axis, 1)) & ~7u, 1);
    return sliceTensorLayoutNV(whole, origin[axis] & ~7u, linesOf(side), depth & ~7u, STRETCH);
}

MatrixSums multiply(const MatrixSums sums, const uint depth) {
    coopmat<HALF, gl_ScopeWorkgroup, ROWS, STRETCH, gl_MatrixUseA> a;
    coopmat<HALF, gl_ScopeWorkgroup, STRETCH, COLUMNS, gl_MatrixUseB> b;
    Halves fromA = Halves(addressOfElement(A, offsetAlong(A, 2, batchItem)));
    Halves fromB = Halves(addressOfElement(B, offsetAlong(B, 2, batchItem)));
    tensorViewNV<2, false, 1, 0> transposed = createTensorViewNV(2, false, 1, 0);
    if (A_WALK == WHOLE_ACROSS) coopMatLoadTensorNV(a, fromA.at, 0, stretchOf(A, depth), transposed);
    else coopMatLoadTensorNV(a, fromA.at, 0, stretchOf(A, depth));
    if (B_WALK == WHOLE_ACROSS) coopMatLoadTensorNV(b, fromB.at, 0, stretchOf(B, depth));
    else coopMatLoadTensorNV(b, fromB.at, 0, stretchOf(B, depth), transposed);
    return coopMatMulAdd(a, b, sums);
}

void main() {
    if (!findTile()) return;
    MatrixSums sums = MatrixSums(0.0);
    uint depth = begin;
    [[dont_unroll]] for (; depth + AHEAD * STRETCH <= end; depth += AHEAD * STRETCH) {
        [[unroll]] for (uint i = 0; i < AHEAD; i++) sums = multiply(sums, depth + i * STRETCH);
    }
    if (AHEAD > 1 || CLAMP != gl_CooperativeMatrixClampModeUndefinedNV) {
        [[dont_unroll]] for (; depth < end; depth += STRETCH) sums = multiply(sums, depth);
    }
    tensorLayoutNV<2, gl_CooperativeMatrixClampModeConstantNV> rows =
        createTensorLayoutNV(2, gl_CooperativeMatrixClampModeConstantNV);
    rows = setTensorLayoutStrideNV(setTensorLayoutDimensionNV(rows, ROUND_ROWS, COLUMNS), 4 * SUMS_PITCH, 1);
    [[dont_unroll]] for (uint pass = 0; pass < ROUNDS; pass++) {
        barrier();
        coopMatStoreTensorNV(sums, cells, 0, sliceTensorLayoutNV(rows, 0 - pass * ROUND_ROWS, ROWS, 0, COLUMNS));
        finish(pass);
    }
}
