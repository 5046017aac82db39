// Evaluates a program whose outputs run along axis 0 while some inputs run along axis 1. A work group copies a tile
// of each such input to shared memory, so that all access to memory is in order. Axis 2 is all other dimensions.
//variants: f32 f64(-DFLOAT64)
#version 460
#include "lanes.glsl"

layout(constant_id = 6) const uint LANES = 1;
layout(constant_id = 7) const bool SPREAD = false; // as in pointwise.comp
layout(constant_id = 8) const uint WIDTH = 32;     // along axis 0
layout(constant_id = 9) const uint HEIGHT = 32;    // along axis 1
layout(constant_id = 10) const uint PLANES = 1;    // one for each word of the staged inputs' elements
layout(constant_id = 11) const uint PER_WORD = 1;  // elements that share one

const uint AREA = WIDTH * HEIGHT;
const uint PITCH = HEIGHT / PER_WORD | 1; // odd, so that both orders of access are spread over the banks
const uint PLANE = WIDTH * PITCH;
shared uint tiles[PLANES * PLANE];

uvec3 corner;
uint turn;  // of the work group over the tile
uint first; // the place of lane 0 in the tile, counted along axis 0

// offsetInTile keeps inside the space, and at multiples of a run along each axis.
int64_t offsetInTile(const uint k, const uvec2 place, const uvec2 runs) {
    const uvec2 item = min(corner.xy + place, (uvec2(count(0), count(1)) - 1) / runs * runs);
    return sumOffsets(sumOffsets(offsetAlong(k, 0, item.x), offsetAlong(k, 1, item.y)), offsetAlong(k, 2, corner.z));
}

uvec2 lanePlace(const uint lane) {
    if (SPREAD) return uvec2((first + lane * GROUP) % WIDTH, (first + lane * GROUP) / WIDTH);
    return uvec2(first % WIDTH + lane, first / WIDTH);
}

bool laneLive(const uint lane) {
    const bool inTile = LANES * GROUP <= AREA || first < AREA;
    return all(bvec3(inTile, lessThan(corner.xy + lanePlace(lane), uvec2(count(0), count(1)))));
}

// Lane 0 stays where a packet starts, even if it is not live.
int64_t laneOffset(const uint k, const uint lane) {
    return offsetInTile(k, lanePlace(lane), uvec2(SPREAD || lane > 0 ? 1 : LANES, 1));
}

// stageInputs is the stub that calls stage for each transposed input.
void stageInputs() {}

// stage copies a tile of an input, in packets of run elements.
void stage(const uint k, const uint size, const uint run, const uint plane) {
    [[unroll]] for (uint i = 0; i < ceilDiv(AREA, run * GROUP); i++) {
        const uint n = (i * GROUP + gl_LocalInvocationIndex) * run;
        if (run * GROUP > AREA && n >= AREA) break;
        const uvec2 place = uvec2(n / HEIGHT, n % HEIGHT);
        const Packet packet = loadPacket(addressAt(k, size, offsetInTile(k, place, uvec2(1, run))), size * run);
        [[unroll]] for (uint word = 0; word < run / PER_WORD; word++) {
            const uint at = plane * PLANE + place.x * PITCH + place.y / PER_WORD + word;
            const Bits bits = element(packet, size * PER_WORD, word);
            tiles[at] = bits.x;
            if (size == 8) tiles[at + PLANE] = bits.y;
        }
    }
}

// awaitTile is what a program calls once it has started the loads that need no tile, so that all are in flight at once.
void awaitTile() {
    if (turn > 0) return;
    stageInputs();
    barrier();
}

Bits stagedLane(const uint plane, const uint size, const uint lane) {
    const uvec2 place = lanePlace(lane);
    const uint at = plane * PLANE + place.x * PITCH + min(place.y, HEIGHT - 1) / PER_WORD;
    if (PER_WORD > 1) return Bits(bitfieldExtract(tiles[at], int(place.y % PER_WORD * size * 8), int(size * 8)), 0);
    return Bits(tiles[at], size == 8 ? tiles[at + PLANE] : 0);
}

void main() {
    const uint across = ceilDiv(count(0), WIDTH), down = ceilDiv(count(1), HEIGHT), group = groupIndex();
    corner = uvec3(group % across * WIDTH, group / across % down * HEIGHT, group / across / down);
    if (corner.z >= count(2)) return;
    for (turn = 0; turn < ceilDiv(AREA, LANES * GROUP); turn++) {
        first = turn * LANES * GROUP + gl_LocalInvocationIndex * (SPREAD ? 1 : LANES);
        program();
    }
}
