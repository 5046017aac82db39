package matrix

import (
	"fmt"
	"math"
	"runtime"
	"unsafe"

	"github.com/aten/aten/backend/cpu/internal/hostmem"
	"github.com/aten/aten/backend/cpu/internal/micro"
	"github.com/aten/aten/tensor"
)

// mostOnHeap is the most bytes that a buffer takes from the Go heap, where running out is fatal. Scratch memory grows
// only with the terms in a sum, but operands that are expanded can have any number of those.
const mostOnHeap = 16 << 20

// mostTerms is a length of sum whose scratch memory no host has, and up to which the size of that does not overflow.
const mostTerms = min(1<<36, math.MaxInt>>8)

// A shortage is the panic of a job that cannot have its scratch memory.
type shortage struct{ error }

// catchShortage, when deferred, turns a shortage into an error.
func catchShortage(err *error) {
	switch v := recover().(type) {
	case nil:
	case shortage:
		*err = fmt.Errorf("scratch memory: %w", v.error)
	default:
		panic(v)
	}
}

// checkTerms panics with a shortage if the product of some sizes is more than mostTerms.
func checkTerms(sizes ...int) {
	terms := 1.0
	for _, size := range sizes {
		terms *= float64(size)
	}
	if terms > mostTerms {
		panic(shortage{fmt.Errorf("%w for sums of %g terms", tensor.ErrOutOfMemory, terms)})
	}
}

// A buffer is aligned memory that grows as needed.
type buffer struct {
	tensor.HostBlock
	mapping *[]byte // frees the bytes when it is collected, if they are not on the heap
}

// reserve returns room for n bytes. They keep their contents unless the buffer had to grow.
func (b *buffer) reserve(n int) unsafe.Pointer {
	if n > len(b.Bytes) {
		b.grow(n)
	}
	return unsafe.Pointer(unsafe.SliceData(b.Bytes))
}

func (b *buffer) grow(n int) {
	if n <= mostOnHeap {
		b.Bytes = hostmem.Make[byte](n + n/8)
		return
	}
	bytes, err := hostmem.Alloc(n)
	if err != nil {
		panic(shortage{err})
	}
	b.Bytes, b.mapping = bytes, &bytes
	runtime.AddCleanup(b.mapping, hostmem.Free, bytes)
}

// matrix returns room for a matrix of the kernels' type, whose rows hold whole vectors.
func (b *buffer) matrix(k *micro.Kernels, rows, cols int) micro.Matrix {
	row := roundUp(cols, k.Lanes) * k.Size
	if row%1024 == 0 {
		row += hostmem.Alignment // or the rows would compete for a few sets of the cache
	}
	return micro.Matrix{Data: b.reserve(rows * row), DType: k.DType, Row: row, Col: k.Size}
}

// elements returns room for n elements.
func elements[T any](b *buffer, n int) []T {
	return unsafe.Slice((*T)(b.reserve(n*int(unsafe.Sizeof(*new(T))))), n)
}
