// Package hostmem allocates the CPU backend's memory, and finds the addresses of operands.
package hostmem

import (
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/pbnjay/memory"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/tensor"
)

const (
	// Alignment divides the address of every allocation.
	Alignment = 64
	// mapFrom is the size from which memory is mapped outside the Go heap.
	mapFrom = 256 << 10
	// hugePage is the usual size of one.
	hugePage = 2 << 20
)

// allocated counts the bytes given out and not yet freed.
var allocated atomic.Int64

// capacity is the memory of the host or, if that is less, of the process's cgroup. A system that overcommits
// grants more than this, and kills the process when the pages are touched.
var capacity = sync.OnceValue(func() int64 {
	total := uint64(math.MaxInt64)
	cgroup, _ := memlimit.FromCgroup() // zero if there is no limit
	for _, limit := range []uint64{memory.TotalMemory(), cgroup} {
		if limit > 0 {
			total = min(total, limit)
		}
	}
	return int64(total)
})

// Admit returns an error that wraps [tensor.ErrOutOfMemory] unless there is room for n elements of some size.
// It comes before a [Make] whose size has no bound, since Go's heap running out is fatal.
func Admit(n, size int) error {
	if used := allocated.Load(); int64(n) > (capacity()-used)/int64(size) {
		return fmt.Errorf("%w: %d of the host's %d bytes are in use", tensor.ErrOutOfMemory, used, capacity())
	}
	return nil
}

// Alloc returns n > 0 bytes, or an error that wraps [tensor.ErrOutOfMemory].
func Alloc(n int) ([]byte, error) {
	if n >= mapFrom {
		if err := Admit(n, 1); err != nil {
			return nil, err
		}
	}
	if !mapped(n) {
		allocated.Add(int64(n))
		return Make[byte](n), nil
	}
	bytes, err := mapPages(n)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", tensor.ErrOutOfMemory, err)
	}
	allocated.Add(int64(n))
	return bytes, nil
}

// Free gives back a result of [Alloc].
func Free(bytes []byte) {
	allocated.Add(-int64(len(bytes)))
	if mapped(len(bytes)) {
		unmapPages(bytes)
	}
}

// Discard lets the system take back the memory between two offsets in a result of [Alloc], which then holds anything.
// It does so in whole huge pages, and returns the offset from which a later call should go on.
func Discard(bytes []byte, from, to int) int {
	from, to = from+-from&(hugePage-1), to&^(hugePage-1)
	if from >= to || !mapped(len(bytes)) {
		return from
	}
	discardPages(bytes[from:to])
	return to
}

// mapped reports whether n bytes come from outside the Go heap. The race detector sees only the heap.
func mapped(n int) bool { return n >= mapFrom && !race }

// Make returns n aligned, zeroed elements on the Go heap. T holds no pointers.
func Make[T any](n int) []T {
	size := int(unsafe.Sizeof(*new(T)))
	bytes := make([]byte, n*size+Alignment)
	skip := -uintptr(unsafe.Pointer(&bytes[0])) % Alignment
	return unsafe.Slice((*T)(unsafe.Pointer(&bytes[skip])), n)
}

// Bytes returns the memory of a block of the CPU.
func Bytes(b tensor.Block) []byte { return b.(*tensor.HostBlock).Bytes }

// Address returns the address of o's first element.
func Address(o *backend.Operand) unsafe.Pointer {
	return unsafe.Pointer(&Bytes(o.Block)[o.Offset*o.DType.Size()])
}

// Elements returns o's block from its first element on, as elements of a type with the size of o's dtype.
func Elements[T any](o *backend.Operand) []T {
	size := int(unsafe.Sizeof(*new(T)))
	bytes := Bytes(o.Block)[o.Offset*size:]
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(bytes))), len(bytes)/size)
}
