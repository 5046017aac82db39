// Package micro has the innermost loops of matrix products, convolutions, pooling and attention.
//
// Each has a version in Go for every wide type, and generated assembly for the floats and for products of integers.
// They check nothing: the caller keeps every address inside its buffer. Since the garbage collector has to wait for
// assembly to return, the caller also keeps each call short, unless the routine says that it may be long.
// Strides and offsets are in bytes.
package micro

import (
	"math"
	"math/bits"
	"unsafe"

	half "github.com/x448/float16"
	"golang.org/x/sys/cpu"

	"github.com/aten/aten/backend/cpu/internal/isa"
	"github.com/aten/aten/tensor"
)

//go:generate go run ../../../../codegen/microgen

// Kernels are the routines that compute in one wide type, on one instruction set.
type Kernels struct {
	DType tensor.DType
	Size  int // bytes in an element
	Lanes int // elements in a vector
	Width int // the most columns in a Tile
	// HasPairs says that there are kernels for the format Pairs, and that they are the faster way.
	HasPairs bool

	set isa.Set
}

var kernels = func() (table [isa.NumSets][tensor.Float64 + 1][2]Kernels) {
	for set := range isa.NumSets {
		for _, dtype := range tensor.DTypes() {
			wide := dtype.Wide()
			k := Kernels{DType: wide, Size: wide.Size(), Lanes: 4, Width: 16, set: set}
			switch set {
			case isa.AVX2:
				k.Lanes, k.Width = 32/k.Size, 2*32/k.Size
			case isa.AVX512:
				k.Lanes, k.Width = 64/k.Size, 4*64/k.Size
				// Intel's processors, known here by AMX, are no faster at this than at widening.
				k.HasPairs = dtype == tensor.BFloat16 && cpu.X86.HasAVX512BF16 && !cpu.X86.HasAMXBF16
			}
			table[set][dtype][0] = k
			k.Width = min(k.Width, 3*k.Lanes)
			table[set][dtype][1] = k
		}
	}
	return table
}()

// For returns the kernels for the wide type of dtype, which is not Bool.
func For(dtype tensor.DType) *Kernels { return &kernels[isa.Current()][dtype][0] }

// ForColumns is like [For], but makes the tiles narrower if so many columns then fill an even number of them.
func ForColumns(dtype tensor.DType, cols int) *Kernels {
	both := &kernels[isa.Current()][dtype]
	vectors := (cols + both[0].Lanes - 1) >> bits.TrailingZeros(uint(both[0].Lanes))
	if vectors%6 == 0 && vectors%8 != 0 && vectors < 64 && isa.Current() == isa.AVX512 {
		return &both[1]
	}
	return &both[0]
}

// A Format says how the elements of an operand lie in memory. The zero Format is the kernels' own type.
type Format int

const (
	native Format = iota
	float16
	bfloat16
	// Pairs has two bfloat16 in the place of each float32, in both operands of
	// a product, and adds both of their products. Subnormal numbers count as zero.
	Pairs
)

// FormatOf returns the format of a float or of a wide integer.
func FormatOf(dtype tensor.DType) Format {
	switch dtype {
	case tensor.Float16:
		return float16
	case tensor.BFloat16:
		return bfloat16
	}
	return native
}

type number interface {
	int32 | int64 | float32 | float64
}

// at returns the element that lies offset bytes from p.
func at[T any](p unsafe.Pointer, offset int) *T { return (*T)(unsafe.Add(p, offset)) }

// span returns n elements from offset bytes after p.
func span[T any](p unsafe.Pointer, offset, n int) []T { return unsafe.Slice(at[T](p, offset), n) }

func sizeOf[T any]() int { return int(unsafe.Sizeof(*new(T))) }

// element returns element i of a row.
func element[T number](format Format, row unsafe.Pointer, i int) T {
	switch format {
	case float16:
		return T(half.Frombits(*at[uint16](row, 2*i)).Float32())
	case bfloat16:
		return T(math.Float32frombits(uint32(*at[uint16](row, 2*i)) << 16))
	}
	return *at[T](row, i*sizeOf[T]())
}
