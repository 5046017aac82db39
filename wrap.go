package aten

import "github.com/aten/aten/tensor"

// Wrap is like [FromSlice] without the copy: the tensor's storage is values, so a change to either shows in both.
// Releasing the tensor leaves the slice as it is, and the storage cannot grow.
//
// Operators do not know that two wrappings of one slice overlap. Wrap it once, and take views of that.
func Wrap[T tensor.Element](values []T, sizes ...int) (*Tensor, error) {
	sizes, err := sizesFor(len(values), sizes)
	if err != nil {
		return nil, err
	}
	return WrapStrided(values, sizes, nil)
}

// WrapStrided is like [Wrap] for any layout that lies within values. Nil strides mean row-major.
func WrapStrided[T tensor.Element](values []T, sizes, strides []int) (*Tensor, error) {
	pool, err := Pool("cpu")
	if err != nil {
		return nil, err
	}
	return pool.Wrap(&tensor.HostBlock{Bytes: tensor.BytesOf(values)}, tensor.DTypeOf[T](), sizes, strides)
}
