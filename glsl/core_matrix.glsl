// The core of product.comp in which each subgroup multiplies cooperative matrices, dealt out in turn. In shared memory
// a cell is a packet as it was fetched, and an odd pitch keeps the rows of a matrix in different banks.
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

// A subgroup has up to four matrices each way. They are separate variables, and macros stand in for loops over them,
// because NVIDIA's compiler leaves arrays of matrices in memory.
#define FOUR(DO) DO(0) DO(1) DO(2) DO(3)
#define ROW_OF(i, DO) DO(i, 0) DO(i, 1) DO(i, 2) DO(i, 3)
#define SIXTEEN(DO) ROW_OF(0, DO) ROW_OF(1, DO) ROW_OF(2, DO) ROW_OF(3, DO)

#define DECLARE_SUMS(i, j) MatrixSums sums##i##j;
#define DECLARE_OPERANDS(i) MatrixA a##i, nextA##i; MatrixB b##i, nextB##i;
SIXTEEN(DECLARE_SUMS)
FOUR(DECLARE_OPERANDS)

// worker returns the subgroup's place across, down and among the slices.
uvec3 worker() {
    return uvec3(gl_SubgroupID % ACROSS, gl_SubgroupID / ACROSS % DOWN, gl_SubgroupID / (ACROSS * DOWN) % SLICES);
}

const uint A_PITCH = (A_WALK == WHOLE_ACROSS ? ROWS : STRETCH) / 8 | 1;
const uint B_PITCH = (B_WALK == WHOLE_ACROSS ? COLUMNS : STRETCH) / 8 | 1;

// cellOf returns the cell of a line and a depth, from the start of a side.
uint cellOf(const uint side, const uvec2 spot) {
    const uint pitch = side == A ? A_PITCH : B_PITCH;
    return walkOf(side) == WHOLE_ACROSS ? spot.y * pitch + spot.x / 8 : spot.x * pitch + spot.y / 8;
}

uint startOf(const uint side) { return side == A ? 0 : (A_WALK == WHOLE_ACROSS ? STRETCH : ROWS) * A_PITCH; }
uint bufferCells() { return startOf(B) + (B_WALK == WHOLE_ACROSS ? STRETCH : COLUMNS) * B_PITCH; }

void stash(const uint side, const uint cell, const uint line, const Packet packet) { cells[cell] = packet; }

void clear() {
#define CLEAR(i, j) if (i < HIGH && j < WIDE) sums##i##j = MatrixSums(0.0);
    SIXTEEN(CLEAR)
}

MatrixA loadA(const uint cell) {
    MatrixA a;
    if (A_WALK == WHOLE_ACROSS) coopMatLoad(a, cells, cell, A_PITCH, BY_COLUMN);
    else coopMatLoad(a, cells, cell, A_PITCH, BY_ROW);
    return a;
}

MatrixB loadB(const uint cell) {
    MatrixB b;
    if (B_WALK == WHOLE_ACROSS) coopMatLoad(b, cells, cell, B_PITCH, BY_ROW);
    else coopMatLoad(b, cells, cell, B_PITCH, BY_COLUMN);
    return b;
}

void read(const uint base, const uint turn) {
    const uvec3 w = worker();
    const uint fromA = base + cellOf(A, uvec2(w.y * M, w.z * TURNS * K));
    const uint fromB = base + cellOf(B, uvec2(w.x * N, w.z * TURNS * K)) + startOf(B);
#define READ(i)                                                                       \
    if (i < HIGH) nextA##i = loadA(fromA + cellOf(A, uvec2(i * DOWN * M, turn * K))); \
    if (i < WIDE) nextB##i = loadB(fromB + cellOf(B, uvec2(i * ACROSS * N, turn * K)));
    FOUR(READ)
}

void advance() {
#define ADVANCE(i) if (i < HIGH) a##i = nextA##i; if (i < WIDE) b##i = nextB##i;
    FOUR(ADVANCE)
}

void multiply() {
#define MULTIPLY(i, j) if (i < HIGH && j < WIDE) sums##i##j = coopMatMulAdd(a##i, b##j, sums##i##j);
    SIXTEEN(MULTIPLY)
}

void spillOne(const MatrixSums sums, const uint i, const uint j, const uint pass) {
    const uvec3 w = worker();
    const uint row = (i * DOWN + w.y) * M, cell = sumsCell(w.z, row, w.x * N) + j * ACROSS * N / 4;
    if (row / ROUND_ROWS == pass) coopMatStore(sums, cells, cell, SUMS_PITCH, BY_ROW);
}

// spill stores the sums of one round.
void spill(const uint pass) {
#define SPILL(i, j) if (i < HIGH && j < WIDE) spillOne(sums##i##j, i, j, pass);
    SIXTEEN(SPILL)
}
