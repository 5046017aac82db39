package tensor

import (
	"fmt"
	"math/bits"
)

// MaxRank is the most dimensions that a tensor may have.
const MaxRank = 64

// maxElements bounds counts and offsets, so that they stay clear of overflow when taken in bytes or added.
const maxElements = 1 << 58

// A MemoryFormat is an order of dimensions in memory. The zero MemoryFormat
// stands for an optional one that was left out.
type MemoryFormat uint8

// The memory formats.
const (
	Contiguous MemoryFormat = iota + 1
	Preserve
	ChannelsLast
	ChannelsLast3D
)

var formatNames = [...]string{"none", "contiguous_format", "preserve_format", "channels_last", "channels_last_3d"}

// String returns PyTorch's name for f.
func (f MemoryFormat) String() string {
	if f > ChannelsLast3D {
		return fmt.Sprintf("MemoryFormat(%d)", uint8(f))
	}
	return formatNames[f]
}

// Numel returns the product of sizes, which must be those of a valid tensor.
func Numel(sizes []int) int {
	n := 1
	for _, size := range sizes {
		n *= size
	}
	return n
}

// CheckSizes returns an error unless a tensor can have these sizes.
func CheckSizes(sizes []int) error {
	if len(sizes) > MaxRank {
		return fmt.Errorf("%w: %d dimensions, and the limit is %d", ErrShape, len(sizes), MaxRank)
	}
	n := uint64(1)
	for _, size := range sizes {
		if size < 0 {
			return fmt.Errorf("%w: negative size %d", ErrShape, size)
		}
		var high uint64
		if high, n = bits.Mul64(n, uint64(max(size, 1))); high != 0 || n > maxElements {
			return fmt.Errorf("%w: the product of sizes %v overflows", ErrShape, append([]int(nil), sizes...))
		}
	}
	return nil
}

// AppendStrides appends to dst the strides of a row-major tensor of the given sizes.
func AppendStrides(dst, sizes []int) []int {
	dst = append(dst, sizes...)
	strides, n := dst[len(dst)-len(sizes):], 1
	for d := len(sizes) - 1; d >= 0; d-- {
		strides[d] = n
		n *= max(sizes[d], 1)
	}
	return dst
}

// Span returns how many elements lie from the first of a view to its last, both included.
func Span(sizes, strides []int) int {
	n := 1
	for d, size := range sizes {
		if size == 0 {
			return 0
		}
		n += (size - 1) * strides[d]
	}
	return n
}

// IsContiguous reports whether a layout is row-major with no gaps.
func IsContiguous(sizes, strides []int) bool {
	n := 1
	for d := len(sizes) - 1; d >= 0; d-- {
		if sizes[d] != 1 && strides[d] != n {
			return Numel(sizes) == 0
		}
		n *= sizes[d]
	}
	return true
}

// IsDense reports whether a layout is contiguous in some order of its dimensions.
func IsDense(sizes, strides []int) bool {
	total := Numel(sizes)
next:
	for n := 1; n < total; {
		for d, size := range sizes {
			if size > 1 && strides[d] == n {
				n *= size
				continue next
			}
		}
		return false
	}
	return true
}
