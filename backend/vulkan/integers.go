package vulkan

import "math/bits"

func ceilDiv(n, d int) int { return (n + d - 1) / d }

// log2 returns the logarithm of n > 0, rounded down.
func log2(n int) int      { return bits.Len(uint(n)) - 1 }
func floorPow2(n int) int { return 1 << log2(max(n, 1)) }
func ceilPow2(n int) int  { return 1 << bits.Len(uint(n-1)) }

// flag returns 1 for true, as a specialization constant has it.
func flag(b bool) int {
	if b {
		return 1
	}
	return 0
}

// multiplier returns what divideBy in common.glsl needs to divide by size, which is from 1 to 2^31.
func multiplier(size int) uint32 {
	power := uint64(1) << bits.Len(uint(size-1))
	return uint32((power-uint64(size))<<32/uint64(size) + 1)
}
