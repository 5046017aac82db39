package ops

import (
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/internal/idiom"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// A picker is a tensor of positions along one dimension of another.
type picker struct {
	index             *Tensor
	dim, size, stride int
	wraps             bool // negative positions count from the end
}

// pickerOf returns the picker of index along a dimension of t.
func pickerOf(arg string, t *Tensor, dim int, index *Tensor) picker {
	checkDType(arg, index, tensor.Int64, tensor.Int32)
	if t.Dim() == 0 {
		return picker{index: index, size: 1}
	}
	return picker{index: index, dim: dim, size: t.Size(dim), stride: t.Stride(dim)}
}

// appendArgs appends what pickedOffset takes for p, whose positions are given as index.
func (p picker) appendArgs(args []lower.Arg, index lower.Arg) []lower.Arg {
	var stride lower.Arg
	if p.stride != 1 {
		stride = lower.Int(p.stride)
	}
	return append(args, index, lower.Int(p.size), stride, lower.Flag(p.wraps))
}

// usualArgs is room for the arguments of a table and two pickers.
const usualArgs = 1 + 2*4

// pickedOffset returns the offset that some pickers name together, and checks their positions.
func pickedOffset(x []Expr) (offset Expr) {
	for p := range slices.Chunk(x, 4) {
		i, size, stride := p[0].Cast(tensor.Int64), p[1], p[2]
		if lower.FlagOf(p[3]) {
			i = idiom.Wrapped(i, size)
		}
		term := i.Check(idiom.InRange(i, size), expr.ErrIndex)
		if stride.Valid() {
			term = term.Mul(stride)
		}
		if offset.Valid() {
			term = term.Add(offset)
		}
		offset = term
	}
	return offset
}

var (
	pickedOffsets  = lower.NewFormula(pickedOffset)
	pickedElements = lower.NewFormula(func(x []Expr) Expr { return x[0].Input().Gather(pickedOffset(x[1:])) })
	atOffsets      = lower.NewFormula(func(x []Expr) Expr { return x[0].Input().Gather(x[1]) })
)

// A selection is the elements of a tensor that some pickers name, arranged as a tensor of their own.
// The pickers broadcast together to a run of its dimensions, and along the others it steps through the tensor.
type selection struct {
	s       *Scope
	e       lower.Engine
	from    *Tensor
	arg     string // names the pickers in errors
	sizes   []int
	strides []int  // in from, which is 0 where only the pickers move
	after   int    // how many dimensions follow those of the pickers
	stepped dimSet // the dimensions along which no two elements are the same one
}

// selectionAlong returns the selection of t in which the given sizes take the place of count dimensions from first on.
func selectionAlong(s *Scope, arg string, t *Tensor, first, count int, sizes []int) selection {
	rank, end := t.Dim()-count+len(sizes), first+len(sizes)
	e := on(s, t)
	v := selection{s: s, e: e, from: t, arg: arg, sizes: e.Ints(rank), strides: e.Ints(rank), after: rank - end}
	copy(v.sizes[first:], sizes)
	for d := range rank {
		own := d
		if d >= end {
			own += count - len(sizes)
		} else if d >= first {
			continue
		}
		v.sizes[d], v.strides[d] = t.Size(own), t.Stride(own)
		v.stepped |= 1 << d
	}
	lower.Check(tensor.CheckSizes(v.sizes))
	return v
}

// placed returns the strides, along v's dimensions, of a tensor that broadcasts to those of the pickers.
func (v *selection) placed(t *Tensor) []int {
	strides := v.e.Ints(len(v.sizes))
	for d, size := range sizesOf(t) {
		if size != 1 {
			strides[len(strides)-v.after-t.Dim()+d] = t.Stride(d)
		}
	}
	return strides
}

// unexpanded returns t with each dimension along which it only repeats cut to one element.
func unexpanded(s *Scope, t *Tensor) *Tensor {
	for d, stride := range stridesOf(t) {
		if stride == 0 && t.Size(d) > 1 {
			t = narrowed(s, t, d, 0, 1)
		}
	}
	return t
}

// offsets checks the pickers, and returns the offsets that they name.
func (v *selection) offsets(pickers ...picker) *Tensor {
	e := v.e
	if p := pickers[0]; len(pickers) == 1 && p.stride == 1 && !p.wraps && p.index.DType() == tensor.Int64 &&
		p.index.Numel() >= sharedOffsetsFrom && !p.index.SharesStorage(v.from) {
		return v.checked(p)
	}
	var sizes []int
	args := make([]lower.Arg, 0, usualArgs)
	for _, p := range pickers {
		index := unexpanded(v.s, p.index)
		sizes, args = broadcastSizes(v.arg, sizes, sizesOf(index)), p.appendArgs(args, lower.In(index))
	}
	offsets := e.Empty(tensor.Int64, sizes, nil)
	v.explain(lower.Try(func() { e.Map(pickedOffsets, offsets, args...) }), pickers...)
	return offsets
}

var allBelow = binaryFormula(func(i, size Expr) Expr {
	ok := idiom.InRange(i, size)
	return ok.Check(ok, expr.ErrIndex)
})

// checked is offsets for a picker whose positions are the offsets already, and so need only be read.
func (v *selection) checked(p picker) *Tensor {
	index, f := unexpanded(v.s, p.index), folding{op: backend.Min, terms: allBelow, dtype: tensor.Bool}
	r := reductionOf(v.s, index, nil, false)
	v.explain(lower.Try(func() { r.fold(f.dtype, f, lower.In(index), lower.Int(p.size)) }), p)
	return index
}

// sharedOffsetsFrom is the size of result from which it pays to check positions once, in a job of their own.
const sharedOffsetsFrom = 1 << 16

// read returns a copy of the selected elements. Nil strides mean row-major.
func (v *selection) read(strides []int, pickers ...picker) *Tensor {
	e := v.e
	out, table := e.Empty(v.from.DType(), v.sizes, strides), lower.In(v.from).Table(v.strides)
	if n := out.Numel(); n == 0 || n >= sharedOffsetsFrom && n > v.positions(pickers) {
		offsets := v.offsets(pickers...)
		e.Map(atOffsets, out, table, lower.In(offsets).Strided(v.placed(offsets)))
		return out
	}
	args := append(make([]lower.Arg, 0, usualArgs), table)
	for _, p := range pickers {
		args = p.appendArgs(args, lower.In(p.index).Strided(v.placed(p.index)))
	}
	v.explain(lower.Try(func() { e.Map(pickedElements, out, args...) }), pickers...)
	return out
}

// positions returns how many offsets the pickers name, not counting those that only repeat.
func (v *selection) positions(pickers []picker) int {
	var sizes []int
	for _, p := range pickers {
		sizes = broadcastSizes(v.arg, sizes, sizesOf(unexpanded(v.s, p.index)))
	}
	return tensor.Numel(sizes)
}

// write combines values, which have v's sizes, into the elements at the given offsets.
func (v *selection) write(op backend.Combiner, offsets *Tensor, values backend.Operand) {
	e := v.e
	job := backend.Scatter{Op: op, In: values, Distinct: uint64(v.stepped), Unique: true}
	for d, size := range v.sizes {
		job.Unique = job.Unique && (size == 1 || v.stepped.has(d))
	}
	job.Offsets = lower.Restride(e.Operand(offsets), v.sizes, v.placed(offsets))
	job.Out = lower.Restride(e.Operand(v.from), v.sizes, v.strides)
	job.Out.Window = tensor.Span(sizesOf(v.from), stridesOf(v.from))
	if values.Block == job.Out.Block && tensor.Numel(v.sizes) > 0 {
		job.In = e.Snapshot(values)
	}
	e.Run(&job)
}

// repeated returns an operand of v's sizes whose every element is value.
func (v *selection) repeated(value lower.Arg) backend.Operand {
	e := v.e
	return e.Expand(e.Operand(fillWith(v.s, e.Empty(v.from.DType(), nil, nil), value)), v.sizes)
}

// explain fails, if there was a fault, with the position that caused it.
func (v *selection) explain(fault error, pickers ...picker) {
	if fault == nil {
		return
	}
	for _, p := range pickers {
		first := 0
		if p.wraps {
			first = -p.size
		}
		if i, found := outlier(v.s, p.index, first, p.size); found {
			failf(v.arg, fault, "%d in dimension %d, of size %d", i, p.dim, p.size)
		}
	}
	lower.Check(fault)
}

// outlier returns an element of t that is not in [first, end), if there is one.
func outlier(s *Scope, t *Tensor, first, end int) (value int, found bool) {
	least, greatest := aminmax(s, toCopy(s, unexpanded(s, t), 0, new(tensor.CPU), 0), nil, false)
	if value = int(item(s, least).Int()); value < first {
		return value, true
	}
	value = int(item(s, greatest).Int())
	return value, value >= end
}
