// Finds the TRAITS of common.glsl. The arguments are the address for the result, and then the float 1, which keeps the
// driver from working out the answers by other arithmetic than the device's.
#version 460
#include "transcendental.glsl"

void main() {
    const float one = uintBitsToFloat(arg(2)), x = one + 1.0 / 4096;
    precise float square = x * x;
    precise float error = fma(x, x, -square);

    // Two ties, a value just above one, the least that overflows, and denormals each way.
    const bool rounds = packHalf2x16(one * vec2(2049, 2051)) == 0x68026800u &&
                        packHalf2x16(one * vec2(2049.5, 65520)) == 0x7c006801u &&
                        packHalf2x16(one * vec2(2.5, 3.5) / 16777216.0) == 0x00040002u &&
                        unpackHalf2x16(uint(one)).x == 1.0 / 16777216.0;

    // Two units in the last place at most, over all that exp2 is given; and the results that are out of range.
    bool close = isnan(nativeExp(one * NAN)) && nativeExp(one * 1e9) == INF && nativeExp(one * -1e9) == 0;
    [[dont_unroll]] for (int i = -500; i <= 500; i++) {
        const float t = one * i * 6.93e-4;
        close = close && abs(floatBitsToInt(nativeExp(t)) - floatBitsToInt(mantissaOf(expParts(t, 0.0)))) <= 2;
    }
    Memory4(arg64(0)).value = uint(error != 0) | uint(rounds) << 1 | uint(close) << 2;
}
