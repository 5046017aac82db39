// How a linked program reaches its operands. An invocation evaluates it for a few elements at once, its lanes; the
// including shader says where they are.
#ifndef LANES_GLSL
#define LANES_GLSL
#extension GL_KHR_memory_scope_semantics : require
#include "program.glsl"
#include "space.glsl"

// laneLive reports whether a lane is inside the space.
bool laneLive(const uint lane);
// laneOffset returns the offset of a lane in operand k, or of some element that exists if the lane is not live.
int64_t laneOffset(const uint k, const uint lane);

// program is the stub that evaluates the program for all lanes.
void program() {}

Bits loadLane(const uint k, const uint size, const uint lane) {
    return loadBits(addressAt(k, size, laneOffset(k, lane)), size);
}

void storeLane(const uint k, const uint size, const uint lane, const Bits bits) {
    if (laneLive(lane)) storeBits(addressAt(k, size, laneOffset(k, lane)), size, bits);
}

// loadLanes may read past the last element, but stays within its aligned packet.
Packet loadLanes(const uint k, const uint size, const uint lanes) {
    return loadPacket(addressAt(k, size, laneOffset(k, 0)), size * lanes);
}

void storeLanes(const uint k, const uint size, const uint lanes, const Packet packet) {
    const uint64_t address = addressAt(k, size, laneOffset(k, 0));
    if (laneLive(lanes - 1)) {
        storePacket(address, size * lanes, packet);
        return;
    }
    [[unroll]] for (uint lane = 0; lane < lanes - 1; lane++) {
        if (laneLive(lane)) storeBits(address + lane * size, size, element(packet, size, lane));
    }
}

// positionOf serves an operand that has no memory, and whose address is a position.
int64_t positionOf(const uint k, const uint lane) { return int64_t(addressOf(k)) + laneOffset(k, lane); }

// gatherLane reads in the window whose address is an extra, and whose length is the next one.
Bits gatherLane(const uint k, const uint size, const uint lane, const uint window, const int64_t offset) {
    const uint64_t start = extra64(window);
    const uint64_t position = (addressOf(k) - start >> findMSB(size)) + uint64_t(laneOffset(k, lane) + offset);
    const bool inside = position < extra64(window + 1);
    const Bits bits = loadBits(start + (inside ? position : 0ul) * size, size);
    return inside ? bits : Bits(0);
}

// checkLane looks before it writes, so that a job in which all elements fail is not slow.
void checkLane(const bool ok, const uint fault, const uint lane) {
    if (ok || !laneLive(lane)) return;
    const uint seen = atomicLoad(push.status.code, gl_ScopeDevice, gl_StorageSemanticsNone, gl_SemanticsRelaxed);
    if ((seen & fault) == 0) atomicOr(push.status.code, fault);
}

#endif
