package graph

import (
	"slices"

	"github.com/aten/aten/tensor"
)

// A layout is a tensor without its storage.
type layout struct {
	dtype          tensor.DType
	sizes, strides []int
	offset         int
}

func layoutOf(t *tensor.Tensor) layout {
	l := layout{dtype: t.DType()}
	l.sizes, l.strides, l.offset = t.Layout()
	return l
}

func (l layout) equal(m layout) bool {
	return l.dtype == m.dtype && l.offset == m.offset && slices.Equal(l.sizes, m.sizes) &&
		slices.Equal(l.strides, m.strides)
}

// over returns a new view of t's storage with the layout.
func (l layout) over(t *tensor.Tensor) (*tensor.Tensor, error) {
	return t.ViewAs(l.dtype, l.sizes, l.strides, l.offset)
}
