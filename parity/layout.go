package parity

import (
	"slices"

	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/replay"
	"github.com/aten/aten/tensor"
)

// maxElements bounds a drawn call's storages and results.
const maxElements = 1 << 20

// margin is the most elements that lie on either side of a written tensor, and must not change.
const margin = 20

// A sketch is a case whose storages have sizes, and no elements yet.
type sketch struct {
	*replay.Case
	d      *draw
	owners []owner // by storage
}

// An owner is the operand that a storage was made for.
type owner struct {
	*operand
	placed *replay.Tensor
}

// sketch gives the operands layouts in storages. It returns nil if they are too large.
func (d *draw) sketch() *sketch {
	step := replay.Step{Op: d.schema.FullName(), Kwargs: map[string]replay.Value{}}
	s := &sketch{Case: &replay.Case{Step: step}, d: d}
	for i, a := range d.args {
		param := &d.schema.Args[i]
		for _, o := range append([]*operand{a.tensor}, a.list...) {
			if o != nil && (tensor.CheckSizes(o.shape) != nil || tensor.Numel(o.shape) > maxElements) {
				return nil
			}
		}
		v := replay.Value{Plain: a.plain, Tensor: s.place(a.tensor, param.Written)}
		for _, o := range a.list {
			v.Tensors = append(v.Tensors, s.place(o, param.Written))
		}
		switch {
		case !param.KeywordOnly:
			s.Args = append(s.Args, v)
		case !v.IsNone() || !param.Default.IsNone():
			s.Kwargs[param.Name] = v
		}
	}
	return s
}

// place returns a view for o, in a new storage or sometimes in that of an earlier operand like it.
func (s *sketch) place(o *operand, written bool) *replay.Tensor {
	if o == nil {
		return nil
	}
	d := s.d
	for _, earlier := range s.owners {
		alike := earlier.dtype == o.dtype && slices.Equal(earlier.shape, o.shape) &&
			earlier.element == nil && o.element == nil
		if alike && tensor.Numel(o.shape) > 0 && d.chance(0.1) {
			return s.alias(earlier.placed)
		}
	}
	view := &replay.View{Storage: len(s.Storages), Stride: d.strides(o, written), Offset: pick(d, 0, d.between(1, 9))}
	n := tensor.Span(o.shape, view.Stride) + pick(d, 0, d.IntN(4))
	if written && n > 0 {
		view.Offset, n = pick(d, 0, d.between(1, margin), 16), n+margin
	}
	placed := &replay.Tensor{Shape: o.shape, View: view}
	s.Storages = append(s.Storages, replay.Storage{DType: o.dtype, Data: make([]byte, (view.Offset+n)*o.dtype.Size())})
	s.owners = append(s.owners, owner{o, placed})
	return placed
}

// alias returns a view like t in its storage, which it grows: t itself, one that follows t, or one that overlaps it.
func (s *sketch) alias(t *replay.Tensor) *replay.Tensor {
	span := tensor.Span(t.Shape, t.View.Stride)
	shift := pick(s.d, 0, 0, span)
	if tensor.IsContiguous(t.Shape, t.View.Stride) && s.d.chance(0.25) {
		shift = 1 // PyTorch can tell that such tensors overlap, and rejects writing to one
	}
	storage := &s.Storages[t.View.Storage]
	storage.Data = append(storage.Data, make([]byte, shift*storage.DType.Size())...)
	view := *t.View
	view.Offset += shift
	return &replay.Tensor{Shape: t.Shape, View: &view}
}

// strides returns row-major, permuted, gapped or expanded strides.
func (d *draw) strides(o *operand, written bool) []int {
	strides := tensor.AppendStrides([]int{}, o.shape)
	switch p := d.Float64(); {
	case p < 0.5 || len(strides) == 0 || o.ordered:
	case p < 0.75:
		strides = d.permutedStrides(o.shape)
	case p < 0.92 || written:
		wider, dim := slices.Clone(o.shape), d.IntN(len(strides))
		step := pick(d, 1, 2)
		wider[dim] = wider[dim]*step + 2 - step
		strides = pick(d, tensor.AppendStrides(nil, wider), d.permutedStrides(wider))
		strides[dim] *= step
	default:
		strides[d.IntN(len(strides))] = 0
	}
	return strides
}

// permutedStrides returns dense strides in some order. Channels-last is a likely one.
func (d *draw) permutedStrides(shape []int) []int {
	order := d.Perm(len(shape)) // fastest first
	if len(shape) >= 4 && d.chance(0.5) {
		for k := range order {
			order[k] = len(shape) - k
		}
		order[0], order[len(order)-1] = 1, 0
	}
	strides, n := make([]int, len(shape)), 1
	for _, dim := range order {
		strides[dim], n = n, n*max(shape[dim], 1)
	}
	return strides
}

// complete returns a case whose storages are filled, gaps included.
func (s *sketch) complete() *replay.Case {
	c, tame := s.Clone(), s.mayTruncate()
	for k, o := range s.owners {
		storage := &c.Storages[k]
		storage.Data = make([]byte, len(storage.Data))
		for i := range storage.Len() {
			var v tensor.Scalar
			if o.element == nil || tame && o.dtype.IsFloat() && !o.ordered {
				v = s.d.element(o.dtype, tame)
			} else {
				v = tensor.FloatScalar(o.element(min(max(i-o.placed.View.Offset, 0), max(tensor.Numel(o.shape)-1, 0))))
			}
			o.dtype.Store(storage.Data, i, v)
		}
	}
	return c
}

// mayTruncate reports whether floats may be converted to integers, which is unspecified for those out of range.
func (s *sketch) mayTruncate() bool {
	outConverts := s.d.schema.Index("dtype") >= 0 // where that is left out, an out's dtype stands for it
	for i, a := range s.d.args {
		param := &s.d.schema.Args[i]
		if a.plain.DType().IsInt() && param.Type.Kind() == dispatch.KindDType ||
			a.tensor != nil && a.tensor.dtype.IsInt() && a.tensor.element == nil && (outConverts || !param.IsOut()) {
			return true
		}
	}
	return false
}
