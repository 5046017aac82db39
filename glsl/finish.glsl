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

// finish runs the epilogue on the sums of a round, which the group has just stored. An invocation keeps its place along
// AXIS, so that it need load a bias only once.
void finish(const uint pass) {
    const uint neighbours = (AXIS == 0 ? COLUMNS : ROUND_ROWS) / LANES, t = gl_LocalInvocationIndex;
    const uvec2 corner = origin + uvec2(0, pass * ROUND_ROWS);
    const uint lines = min(AXIS == 0 ? ROUND_ROWS : COLUMNS, count(1 - AXIS) - min(corner[1 - AXIS], count(1 - AXIS)));
    laneStep = SPREAD ? neighbours : 1;
    barrier();
    [[unroll]] for (uint i = 0; i < neighbours; i += GROUP) {
        const uint fast = (i + t % neighbours) * (SPREAD ? 1 : LANES);
        if (corner[AXIS] + fast < count(AXIS)) {
            [[dont_unroll]] for (uint slow = t / neighbours; slow < lines; slow += max(GROUP / neighbours, 1)) {
                const uvec2 spot = AXIS == 0 ? uvec2(fast, slow) : uvec2(slow, fast);
                first = corner + spot;
                gather(spot);
                program();
            }
        }
    }
}
