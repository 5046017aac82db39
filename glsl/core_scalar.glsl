// The core of product.comp in which each invocation multiplies in its own registers. It owns blocks of four rows by
// four columns, dealt out in turn. In shared memory a cell has four lines at one depth, in the type of the sums.
const uint TURNS = STRETCH / SLICES, HIGH = ROWS / DOWN / 4, WIDE = COLUMNS / ACROSS / 4;

shared Sums cells[CELLS];
#define asSums(x) (x)

Sums sums[HIGH * 4 * WIDE], a[HIGH], b[WIDE], nextA[HIGH], nextB[WIDE];

// worker returns the invocation's place across, down and among the slices. Neighbours form a compact block, which
// reads few different cells.
uvec3 worker() {
    const uint t = gl_LocalInvocationIndex, near = min(ACROSS, 8);
    return uvec3(t % near + t / (near * DOWN) % (ACROSS / near) * near, t / near % DOWN, t / (DOWN * ACROSS));
}

// cellOf returns the cell of a line and a depth, from the start of a side. A gap after every four depths spreads the
// packets that lie along lines over the banks.
uint cellOf(const uint side, const uvec2 spot) {
    return spot.y * (linesOf(side) / 4) + spot.y / 4 * max(32 / STRETCH, 1) + spot.x / 4;
}

uint startOf(const uint side) { return side == A ? 0 : cellOf(A, uvec2(0, STRETCH)); }
uint bufferCells() { return startOf(B) + cellOf(B, uvec2(0, STRETCH)); }

void stash(const uint side, const uint cell, const uint line, const Packet packet) {
    Sums values;
    [[unroll]] for (uint i = 0; i < PACK; i++) values[i] = valueOf(element(packet, SIZE, i));
    if (walkOf(side) == WHOLE_ACROSS) {
        cells[cell] = values;
    } else {
        [[unroll]] for (uint i = 0; i < PACK; i++) cells[cell + i * linesOf(side) / 4][line % 4] = values[i];
    }
}

void clear() {
    [[unroll]] for (uint i = 0; i < HIGH * 4 * WIDE; i++) sums[i] = Sums(0);
}

void read(const uint base, const uint turn) {
    const uvec3 w = worker();
    const uint fromA = base + cellOf(A, uvec2(4 * w.y, w.z * TURNS)) + cellOf(A, uvec2(0, turn));
    const uint fromB = base + cellOf(B, uvec2(4 * w.x, w.z * TURNS)) + cellOf(B, uvec2(0, turn)) + startOf(B);
    [[unroll]] for (uint i = 0; i < HIGH; i++) nextA[i] = cells[fromA + i * DOWN];
    [[unroll]] for (uint j = 0; j < WIDE; j++) nextB[j] = cells[fromB + j * ACROSS];
}

void advance() {
    [[unroll]] for (uint i = 0; i < HIGH; i++) a[i] = nextA[i];
    [[unroll]] for (uint j = 0; j < WIDE; j++) b[j] = nextB[j];
}

void multiply() {
    [[unroll]] for (uint i = 0; i < HIGH * 4; i++) {
        [[unroll]] for (uint j = 0; j < WIDE; j++) {
#ifdef INTEGER
            sums[i * WIDE + j] += a[i / 4][i % 4] * b[j];
#else
            sums[i * WIDE + j] = fma(Sums(a[i / 4][i % 4]), b[j], sums[i * WIDE + j]);
#endif
        }
    }
}

// spill stores the sums of one round.
void spill(const uint pass) {
    const uvec3 w = worker();
    [[unroll]] for (uint i = 0; i < HIGH; i++) {
        const uint row = (i * DOWN + w.y) * 4, cell = sumsCell(w.z, row, w.x * 4);
        if (row / ROUND_ROWS == pass) {
            [[unroll]] for (uint j = 0; j < 4 * WIDE; j++) {
                cells[cell + j / WIDE * SUMS_PITCH + j % WIDE * ACROSS] = sums[i * 4 * WIDE + j];
            }
        }
    }
}
