// Convolves where groups have too few channels to fill a tile, as in a depthwise convolution. The groups are part of
// axis 0, and an invocation goes over all the taps of its lanes.
#version 460
#include "window.glsl"

// Whether the lanes are a packet in both A and B, and each group has one channel.
layout(constant_id = 16) const bool PACKETS = false;

void addPackets(const uint tap, const Place corner) {
    const Place to = tapAt(tap, 0);
    const int64_t weights = sumOffsets(offsetAlong(B, 0, first.x), times(tap, DEPTH + B));
    Packet a = emptyPacket();
    const uint64_t address = addressOfElement(A, sumOffsets(corner.offset, to.offset));
    if (inside(corner.at + to.at)) a = loadPacket(address, LANES * SIZE);
    const Packet b = loadPacket(addressOfElement(B, weights), LANES * SIZE);
    [[unroll]] for (uint lane = 0; lane < LANES; lane++) {
        laneSums[lane] = fma(valueOf(element(a, SIZE, lane)), valueOf(element(b, SIZE, lane)), laneSums[lane]);
    }
}

void addElement(const uint lane, const uint depth, const Place to, const Place corner) {
    const int64_t weight = sumOffsets(offsetAlong(B, 0, liveItems(lane).x), times(depth, DEPTH + B));
    Bits a = Bits(0);
    if (inside(corner.at + to.at)) a = loadBits(addressOfElement(A, sumOffsets(corner.offset, to.offset)), SIZE);
    laneSums[lane] = fma(valueOf(a), valueOf(loadBits(addressOfElement(B, weight), SIZE)), laneSums[lane]);
}

void main() {
    uint slow = groupIndex() * GROUP + gl_LocalInvocationIndex;
    const uint fast = peel(slow, GRID); // which has the invocations along AXIS
    if (slow >= count(1 - AXIS)) return;
    laneStep = SPREAD ? extra(GRID).x : 1;
    first = AXIS == 0 ? uvec2(SPREAD ? fast : fast * LANES, slow) : uvec2(slow, SPREAD ? fast : fast * LANES);

    ivec3 corners[LANES];
    Bits starts[LANES];
    [[unroll]] for (uint lane = 0; lane < LANES; lane++) {
        laneSums[lane] = 0.0;
        const Place corner = cornerOf(liveItems(lane).y);
        corners[lane] = corner.at;
        starts[lane] = bits_int64(sumOffsets(corner.offset, offsetAlong(A, 0, liveItems(lane).x)));
    }
    const uvec3 kernel = window(KERNEL);
    const uint channels = PACKETS ? 1 : extra(CHANNELS).x;
    [[dont_unroll]] for (uint channel = 0; channel < channels; channel++) {
        [[unroll]] for (uint tap = 0; tap < kernel.x * kernel.y * kernel.z; tap++) {
            if (PACKETS) {
                addPackets(tap, Place(corners[0], from_int64(starts[0])));
            } else {
                [[unroll]] for (uint lane = 0; lane < LANES; lane++) {
                    const Place corner = Place(corners[lane], from_int64(starts[lane]));
                    addElement(lane, tap * channels + channel, tapAt(tap, channel), corner);
                }
            }
        }
    }
    program();
}
