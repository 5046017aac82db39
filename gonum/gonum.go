// Package gonum converts between tensors and the matrices and vectors of gonum.org/v1/gonum/mat.
package gonum

import (
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/aten/aten"
)

// Wrap returns a float64 CPU tensor that shares the memory of m, as [aten.Wrap] does.
func Wrap(m *mat.Dense) (*aten.Tensor, error) {
	if m == nil {
		return nil, errNil
	}
	raw := m.RawMatrix()
	return aten.WrapStrided(raw.Data, []int{raw.Rows, raw.Cols}, []int{raw.Stride, 1})
}

// WrapVector is like [Wrap], and gives a tensor with one dimension.
func WrapVector(v *mat.VecDense) (*aten.Tensor, error) {
	if v == nil {
		return nil, errNil
	}
	raw := v.RawVector()
	return aten.WrapStrided(raw.Data, []int{raw.N}, []int{raw.Inc})
}

var errNil = fmt.Errorf("%w: the matrix is nil", aten.ErrArgument)

// FromMatrix returns a row-major float64 CPU tensor that holds a copy of any matrix. A vector is one column.
func FromMatrix(m mat.Matrix) (*aten.Tensor, error) {
	var s aten.Scope
	defer s.Close()
	source := view(&s, m)
	return s.Keep(s.CopyInPlace(s.NewEmpty(source, source.Sizes()), source)), s.Err()
}

// view returns the elements of m, and copies them only if they are not laid out as a tensor's can be.
func view(s *aten.Scope, m mat.Matrix) *aten.Tensor {
	switch m := m.(type) {
	case nil:
		return s.Adopt(nil, errNil)
	case *mat.Dense:
		return s.Adopt(Wrap(m))
	case mat.Transpose:
		return s.Transpose(view(s, m.Matrix), 0, 1)
	}
	if rows, columns := m.Dims(); rows == 0 || columns == 0 {
		return s.Adopt(aten.Wrap([]float64{}, rows, columns))
	}
	return s.Adopt(Wrap(mat.DenseCopyOf(m)))
}

// ToDense returns a copy of a tensor with two dimensions, of any dtype and on any device.
// A tensor with no elements gives gonum's empty matrix, which is 0×0.
func ToDense(t *aten.Tensor) (*mat.Dense, error) {
	data, err := float64s(t, 2)
	if err != nil {
		return nil, err
	}
	if len(data) == 0 {
		return new(mat.Dense), nil
	}
	return mat.NewDense(t.Size(0), t.Size(1), data), nil
}

// ToVector is like [ToDense], for a tensor with one dimension.
func ToVector(t *aten.Tensor) (*mat.VecDense, error) {
	data, err := float64s(t, 1)
	if err != nil {
		return nil, err
	}
	if len(data) == 0 {
		return new(mat.VecDense), nil
	}
	return mat.NewVecDense(len(data), data), nil
}

func float64s(t *aten.Tensor, dims int) ([]float64, error) {
	if t.Live() && t.Dim() != dims {
		return nil, fmt.Errorf("%w: sizes %v have %d dimensions, not %d", aten.ErrShape, t.Sizes(), t.Dim(), dims)
	}
	var s aten.Scope
	defer s.Close()
	if t = s.ToDevice(t, "cpu", aten.Float64); s.Err() != nil {
		return nil, s.Err()
	}
	return aten.ToSlice[float64](t)
}
