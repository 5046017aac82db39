package aten

import (
	"errors"
	"fmt"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/tensor"
	"github.com/aten/aten/with"
)

// FromSlice returns a CPU tensor that holds a copy of values, in row-major order. Without sizes
// it has one dimension; [FromScalar] makes a tensor that has none.
func FromSlice[T tensor.Element](values []T, sizes ...int) (*Tensor, error) {
	sizes, err := sizesFor(len(values), sizes)
	if err != nil {
		return nil, err
	}
	return FromBytes(tensor.BytesOf(values), tensor.DTypeOf[T](), sizes...)
}

// sizesFor returns the sizes of a tensor of n elements: those given, if they fit, and by default one dimension.
func sizesFor(n int, sizes []int) ([]int, error) {
	if sizes == nil {
		return []int{n}, nil
	}
	if err := tensor.CheckSizes(sizes); err != nil {
		return nil, err
	}
	if held := tensor.Numel(sizes); held != n {
		return nil, fmt.Errorf("%w: sizes %v hold %d elements, not %d", ErrShape, sizes, held, n)
	}
	return sizes, nil
}

// FromScalar returns a 0-dim CPU tensor.
func FromScalar[T tensor.Element](value T) (*Tensor, error) {
	return FromBytes(tensor.BytesOf([]T{value}), tensor.DTypeOf[T]())
}

// FromBytes returns a CPU tensor that holds a copy of data: little-endian elements in row-major order.
// Without sizes it is 0-dim.
func FromBytes(data []byte, dtype DType, sizes ...int) (*Tensor, error) {
	pool, err := backend.Open(tensor.CPU)
	if err != nil {
		return nil, err
	}
	return pool.FromBytes(dtype, data, sizes)
}

// ToSlice returns a copy of t's elements in row-major order, and waits for its device. T must
// be t's dtype, or hold all of its values: a float16 tensor can be read as float32, for example.
func ToSlice[T tensor.Element](t *Tensor) ([]T, error) {
	dtype := tensor.DTypeOf[T]()
	if t.Live() && (dtype.Category() != t.DType().Category() || tensor.Promote(dtype, t.DType()) != dtype) {
		return nil, fmt.Errorf("%w: the tensor holds %v, which cannot be read as %v", ErrDType, t.DType(), dtype)
	}
	return read[T](t, dtype)
}

// ToBytes returns a copy of t's elements, little-endian and in row-major order, and waits for its device.
func ToBytes(t *Tensor) ([]byte, error) { return read[byte](t, t.DType()) }

// read returns the memory of t once it is contiguous and of the given dtype.
func read[T tensor.Element](t *Tensor, dtype DType) ([]T, error) {
	if !t.Live() || !t.IsContiguous() || t.DType() != dtype {
		var s Scope
		defer s.Close()
		t = s.ToCopy(t, with.Device("cpu"), with.DType(dtype), with.MemoryFormat(tensor.Contiguous))
		if s.Err() != nil {
			return nil, s.Err()
		}
	}
	n := t.Numel() * dtype.Size()
	if err := checkHostHas(n); err != nil {
		return nil, err
	}
	values := make([]T, n/tensor.DTypeOf[T]().Size())
	if len(values) == 0 {
		return values, nil
	}
	if err := t.ReadStorage(tensor.BytesOf(values), t.Offset()*dtype.Size()); err != nil {
		return nil, err
	}
	return values, nil
}

// checkHostHas returns an [ErrOutOfMemory] if n more bytes are beyond the host, where Go's own allocator would end the
// process. It asks the CPU for a block that it never touches, and only if n is large enough for that to cost nothing.
func checkHostHas(n int) error {
	const large = 256 << 20
	if n < large {
		return nil
	}
	pool, err := backend.Open(tensor.CPU)
	if err != nil {
		return err
	}
	block, err := pool.Memory().Alloc(n)
	if errors.Is(err, ErrOutOfMemory) {
		pool.Trim()
		block, err = pool.Memory().Alloc(n)
	}
	if err != nil {
		return fmt.Errorf("copying %d bytes to a slice: %w", n, err)
	}
	pool.Memory().Free(block)
	return nil
}

// To returns t on a device, such as "cpu", "vulkan" or "vulkan:1". The result is a new handle for the
// caller to release. If t is there already, the two share storage.
func To(t *Tensor, device string) (*Tensor, error) {
	var s Scope
	defer s.Close()
	return s.Keep(s.To(t, with.Device(device))), s.Err()
}
