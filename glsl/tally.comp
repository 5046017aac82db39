// Adds integers into an output at offsets that are data. Their sums do not depend on order, so atomics serve. A work
// group keeps sums of its own in slots, each for the first target to ask for it, which spares busy targets.
#version 460
#include "dtype.glsl"
#include "space.glsl"

layout(constant_id = 6) const uint SIZE = 4; // of an element: 4 or 8

const uint OUT = 0, IN = 1, OFFSETS = 2;
const uint WINDOW = 0, LENGTH = 1; // the output's window, which has fewer than 2^32 elements
const uint SLOTS = 512, EACH = 4, STEPS = 16, FREE = ~0u;

shared uint owners[SLOTS], lows[SLOTS], highs[SLOTS];

// highAfter returns what is left to add to the high word, once value has been added to a low word that was old.
uint highAfter(const uint old, const Bits value) { return SIZE == 8 ? value.y + uint(old + value.x < old) : 0; }

void addToOutput(const uint position, const Bits value) {
    const uint64_t address = extra64(WINDOW) + uint64_t(position) * SIZE;
    const uint high = highAfter(atomicAdd(Memory4(address).value, value.x), value);
    if (high != 0) atomicAdd(Memory4(address + 4).value, high);
}

void add(const uint position, const Bits value) {
    const uint slot = position % SLOTS, owner = atomicCompSwap(owners[slot], FREE, position);
    if (owner != FREE && owner != position) {
        addToOutput(position, value);
        return;
    }
    const uint high = highAfter(atomicAdd(lows[slot], value.x), value);
    if (high != 0) atomicAdd(highs[slot], high);
}

void main() {
    const uint t = gl_LocalInvocationIndex, span = STEPS * EACH * GROUP, start = groupIndex() * span;
    for (uint slot = t; slot < SLOTS; slot += GROUP) {
        owners[slot] = FREE;
        lows[slot] = highs[slot] = 0;
    }
    barrier();
    for (uint first = start + t; first < min(start + span, count(0)); first += EACH * GROUP) {
        Bits offsets[EACH], values[EACH];
        [[unroll]] for (uint n = 0; n < EACH; n++) {
            const uint item = min(first + n * GROUP, count(0) - 1);
            offsets[n] = loadBits(addressAt(OFFSETS, 8, offsetAlong(OFFSETS, 0, item)), 8);
            values[n] = loadBits(addressAt(IN, SIZE, offsetAlong(IN, 0, item)), SIZE);
        }
        [[unroll]] for (uint n = 0; n < EACH; n++) {
            const uint item = first + n * GROUP;
            const uint64_t from = addressAt(OUT, SIZE, offsetAlong(OUT, 0, item)) - extra64(WINDOW) >> findMSB(SIZE);
            const uint64_t position = from + offsets[n].x;
            if (item < count(0) && offsets[n].y == 0 && position < extra64(LENGTH)) add(uint(position), values[n]);
        }
    }
    barrier();
    for (uint slot = t; slot < SLOTS; slot += GROUP) {
        if (owners[slot] != FREE) addToOutput(owners[slot], Bits(lows[slot], highs[slot]));
    }
}
