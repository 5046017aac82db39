// Evaluates a program along axis 0.
//variants: f32 f64(-DFLOAT64)
#version 460
#include "lanes.glsl"

layout(constant_id = 6) const uint LANES = 1;
// An invocation's lanes are consecutive, which suits packets, or else spread a work group apart.
layout(constant_id = 7) const bool SPREAD = false;

uint first;

uint laneItem(const uint lane) { return first + lane * (SPREAD ? GROUP : 1); }
bool laneLive(const uint lane) { return lane == 0 || laneItem(lane) < count(0); }
int64_t laneOffset(const uint k, const uint lane) { return offsetAlong(k, 0, laneLive(lane) ? laneItem(lane) : first); }

void main() {
    first = groupIndex() * GROUP * LANES + gl_LocalInvocationIndex * (SPREAD ? 1 : LANES);
    if (first < count(0)) program();
}
