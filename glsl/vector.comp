// Multiplies a row by a matrix, whose packets go straight from memory into the sums. A work group takes a few columns,
// and a team of its invocations shares the depth of each.
//variants: f32 f64(-DFLOAT64)
#version 460
#include "grid.glsl"

// Whether B's packets lie across its columns. If not, they lie along the depth, as A's must, and fill it.
layout(constant_id = 14) const bool ACROSS = false;
layout(constant_id = 15) const uint AHEAD = 1; // packets that an invocation loads at once
layout(constant_id = 16) const uint PACK = 1;  // elements in a packet

const uint OWN = ACROSS ? PACK : 1; // columns of an invocation
const uint NEIGHBOURS = COLUMNS / OWN, TEAM = GROUP / NEIGHBOURS, STEP = ACROSS ? TEAM : TEAM * PACK;

shared Sum partial[COLUMNS * (TEAM + 1)];

void main() {
    if (!findTile()) return;
    const uint t = gl_LocalInvocationIndex;
    const uint member = ACROSS ? t / NEIGHBOURS : t % TEAM, column = ACROSS ? t % NEIGHBOURS * OWN : t / TEAM;
    const int64_t row = sumOffsets(offsetAlong(A, 2, batchItem), offsetAlong(A, 1, origin.y));
    const int64_t line =
        sumOffsets(offsetAlong(B, 2, batchItem), offsetAlong(B, 0, min(origin.x + column, (count(0) - 1) / OWN * OWN)));

    Sum sums[OWN];
    [[unroll]] for (uint j = 0; j < OWN; j++) sums[j] = Sum(0);
    [[dont_unroll]] for (uint start = begin + member * (STEP / TEAM); start < end; start += AHEAD * STEP) {
        Packet a[AHEAD], b[AHEAD];
        [[unroll]] for (uint i = 0; i < AHEAD; i++) {
            const uint depth = start + i * STEP;
            a[i] = b[i] = emptyPacket();
            if (depth < end) {
                const uint64_t address = addressOfElement(A, sumOffsets(row, times(depth, DEPTH + A)));
                a[i] = loadPacket(address, STEP / TEAM * SIZE);
                b[i] = loadPacket(addressOfElement(B, sumOffsets(line, times(depth, DEPTH + B))), PACK * SIZE);
            }
        }
        [[unroll]] for (uint i = 0; i < AHEAD; i++) {
            [[unroll]] for (uint j = 0; j < PACK; j++) {
                const Sum x = valueOf(element(a[i], SIZE, ACROSS ? 0 : j));
                sums[j % OWN] = fma(x, valueOf(element(b[i], SIZE, j)), sums[j % OWN]);
            }
        }
    }

    [[unroll]] for (uint j = 0; j < OWN; j++) partial[(column + j) * (TEAM + 1) + member] = sums[j];
    barrier();
    first = origin + uvec2(t, 0);
    if (t >= COLUMNS || first.x >= count(0)) return;
    Sums total = Sums(0);
    [[unroll]] for (uint i = 0; i < TEAM; i++) total[i % 4] += partial[t * (TEAM + 1) + i];
    laneSums[0] = (total.x + total.y) + (total.z + total.w);
    program();
}
