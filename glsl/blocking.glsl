// The constants of the shaders that multiply in tiles: product.comp and flexible.comp.
#include "grid.glsl"
#include "window.glsl"

layout(constant_id = 16) const uint STRETCH = 16;
layout(constant_id = 17) const uint DOWN = 1;
layout(constant_id = 18) const uint ACROSS = 1;
layout(constant_id = 19) const uint SLICES = 1;
layout(constant_id = 20) const uint BUFFERS = 1; // stretches in shared memory
layout(constant_id = 21) const uint AHEAD = 1;   // and in registers, or 0 for no overlap at all
layout(constant_id = 22) const uint ROUNDS = 1;  // in which the sums pass through shared memory
layout(constant_id = 23) const uint CELLS = 1;   // of shared memory
layout(constant_id = 24) const uint PACK = 4;    // elements in a packet
layout(constant_id = 25) const uint A_WALK = 0;
layout(constant_id = 26) const uint B_WALK = 0;
layout(constant_id = 27) const uint FIT = 0;
layout(constant_id = 28) const bool WINDOWED = false; // whether A is as in window.glsl
layout(constant_id = 29) const bool ONE_TAP = false;  // and then whether each packet lies within a tap
layout(constant_id = 33) const bool EARLY = true;

// The walks. Neighbouring invocations lie along a line or across the lines, as the operand does in memory. A packet
// that is loaded whole lies that way too, and any other lies along a line.
const uint WHOLE_ALONG = 0, WHOLE_ACROSS = 1, EACH_ALONG = 2, EACH_ACROSS = 3;

// The fits. The depth is whole stretches, or whole packets, or neither.
const uint EVEN = 0, PACKED = 1, RAGGED = 2;

uint walkOf(const uint side) { return side == A ? A_WALK : B_WALK; }
uint linesOf(const uint side) { return side == A ? ROWS : COLUMNS; }

// The sums of a round lie by slice and row, four to a cell.
const uint ROUND_ROWS = ROWS / ROUNDS, SUMS_PITCH = COLUMNS / 4 + 1;
uint sumsCell(const uint slice, const uint row, const uint column) {
    return (slice * ROUND_ROWS + row) * SUMS_PITCH + column / 4;
}
