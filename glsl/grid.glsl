// How the work groups of a product cover its output with tiles. Consecutive ones go down a band of rows before they
// go across, so that those that run together share lines of both operands in the cache.
#ifndef GRID_GLSL
#define GRID_GLSL
#include "product.glsl"

layout(constant_id = 11) const uint ROWS = 16;
layout(constant_id = 12) const uint COLUMNS = 16;
layout(constant_id = 13) const bool SPLIT = false; // whether the depth is cut into parts

uvec2 origin;    // the tile's first column and row
uint begin, end; // of its part of the depth

// findTile sets the variables above, and reports whether the work group has a tile.
bool findTile() {
    const uint band = extra(GRID).x & 255u, parts = extra(GRID).x >> 8, span = extra(GRID).y; // band is a logarithm
    const uvec3 id = gl_WorkGroupID;
    origin = uvec2((id.x >> band) * COLUMNS, (id.y << band | id.x & (1u << band) - 1) * ROWS);
    batchItem = SPLIT ? id.z / parts : id.z;
    part = SPLIT ? id.z % parts : 0;
    begin = part * span;
    end = SPLIT ? min(begin + span, extra(DEPTH).x) : extra(DEPTH).x;
    return origin.y < count(1);
}

#endif
