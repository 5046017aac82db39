// Takes the sums of a tile through shared memory, where the slices meet and the epilogue finds them in the order that
// suits the output. The including shader has the cells and asSums.

// gather adds up the slices' sums for the lanes that start at a column and a row of the round.
void gather(const uvec2 spot) {
    [[unroll]] for (uint lane = 0; lane < LANES; lane++) laneSums[lane] = Sum(0);
    [[unroll]] for (uint slice = 0; slice < SLICES; slice++) {
        Sums four;
        [[unroll]] for (uint lane = 0; lane < LANES; lane++) {
            const uvec2 at = spot + lane * laneStep * uvec2(AXIS == 0, AXIS == 1);
            const uint cell = sumsCell(slice, at.y, at.x);
            if (AXIS == 0 && !SPREAD && LANES >= 4) {
                if (lane % 4 == 0) four = asSums(cells[cell]);
                laneSums[lane] += four[lane % 4];
            } else {
                laneSums[lane] += asSums(cells[cell][at.x % 4]);
            }
        }
    }
}

// finish runs the epilogue on the sums of a round, which the group has just stored.
void finish(const uint pass) {
    const uint neighbours = (AXIS == 0 ? COLUMNS : ROUND_ROWS) / LANES;
    laneStep = SPREAD ? neighbours : 1;
    barrier();
    [[dont_unroll]] for (uint i = gl_LocalInvocationIndex; i < ROUND_ROWS * COLUMNS / LANES; i += GROUP) {
        const uint fast = i % neighbours * (SPREAD ? 1 : LANES), slow = i / neighbours;
        const uvec2 spot = AXIS == 0 ? uvec2(fast, slow) : uvec2(slow, fast);
        first = origin + spot + uvec2(0, pass * ROUND_ROWS);
        if (first.x < count(0) && first.y < count(1)) {
            gather(spot);
            program();
        }
    }
}
