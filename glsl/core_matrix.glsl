// The core of product.comp in which each subgroup multiplies cooperative matrices, dealt out in turn. In shared memory a
// cell is a packet as it was fetched, and an odd pitch keeps the rows of a matrix in different banks.
layout(constant_id = 30) const uint M = 16;
layout(constant_id = 31) const uint N = 16;
layout(constant_id = 32) const uint K = 16;
const uint TURNS = STRETCH / SLICES / K, HIGH = ROWS / DOWN / M, WIDE = COLUMNS / ACROSS / N;

#define MatrixA coopmat<HALF, gl_ScopeSubgroup, M, K, gl_MatrixUseA>
#define MatrixB coopmat<HALF, gl_ScopeSubgroup, K, N, gl_MatrixUseB>
#define MatrixSums coopmat<float, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator>
const int BY_ROW = gl_CooperativeMatrixLayoutRowMajor, BY_COLUMN = gl_CooperativeMatrixLayoutColumnMajor;

shared Packet cells[CELLS];
#define asSums(x) uintBitsToFloat(x)

MatrixSums sums[HIGH * WIDE];
MatrixA a[HIGH], nextA[HIGH];
MatrixB b[WIDE], nextB[WIDE];

// worker returns the subgroup's place across, down and among the slices.
uvec3 worker() {
    return uvec3(gl_SubgroupID % ACROSS, gl_SubgroupID / ACROSS % DOWN, gl_SubgroupID / (ACROSS * DOWN) % SLICES);
}

bool across(const uint side) { return walkOf(side) == WHOLE_ACROSS; }
uint pitchOf(const uint side) { return (across(side) ? linesOf(side) : STRETCH) / 8 | 1; }
uint cellsOf(const uint side) { return (across(side) ? STRETCH : linesOf(side)) * pitchOf(side); }
uint bufferCells() { return cellsOf(A) + cellsOf(B); }

uint cellOf(const uint side, const uint line, const uint depth) {
    const uint start = side == A ? 0 : cellsOf(A);
    return start + (across(side) ? depth * pitchOf(side) + line / 8 : line * pitchOf(side) + depth / 8);
}

void stash(const uint side, const uint base, const uint line, const uint depth, const Packet packet) {
    cells[base + cellOf(side, line, depth)] = packet;
}

void clear() {
    [[unroll]] for (uint i = 0; i < HIGH * WIDE; i++) sums[i] = MatrixSums(0.0);
}

void read(const uint base, const uint turn) {
    const uvec3 w = worker();
    const uint fromA = base + cellOf(A, w.y * M, w.z * TURNS * K);
    const uint fromB = base + cellOf(B, w.x * N, w.z * TURNS * K) - cellsOf(A);
    [[unroll]] for (uint i = 0; i < HIGH; i++) {
        const uint cell = fromA + cellOf(A, i * DOWN * M, turn * K);
        if (across(A)) coopMatLoad(nextA[i], cells, cell, pitchOf(A), BY_COLUMN);
        else coopMatLoad(nextA[i], cells, cell, pitchOf(A), BY_ROW);
    }
    [[unroll]] for (uint j = 0; j < WIDE; j++) {
        const uint cell = fromB + cellOf(B, j * ACROSS * N, turn * K);
        if (across(B)) coopMatLoad(nextB[j], cells, cell, pitchOf(B), BY_ROW);
        else coopMatLoad(nextB[j], cells, cell, pitchOf(B), BY_COLUMN);
    }
}

void advance() {
    [[unroll]] for (uint i = 0; i < HIGH; i++) a[i] = nextA[i];
    [[unroll]] for (uint j = 0; j < WIDE; j++) b[j] = nextB[j];
}

void multiply() {
    [[unroll]] for (uint i = 0; i < HIGH; i++) {
        [[unroll]] for (uint j = 0; j < WIDE; j++) sums[i * WIDE + j] = coopMatMulAdd(a[i], b[j], sums[i * WIDE + j]);
    }
}

// spill stores the sums of one round.
void spill(const uint pass) {
    const uvec3 w = worker();
    [[unroll]] for (uint i = 0; i < HIGH; i++) {
        if (i / (HIGH / ROUNDS) != pass) continue;
        const uint row = (i % (HIGH / ROUNDS) * DOWN + w.y) * M;
        [[unroll]] for (uint j = 0; j < WIDE; j++) {
            coopMatStore(sums[i * WIDE + j], cells, sumsCell(w.z, row, (j * ACROSS + w.x) * N), SUMS_PITCH, BY_ROW);
        }
    }
}
