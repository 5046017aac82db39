package ops

import (
	"math"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// countingType returns the narrower of the integer dtypes that count up to n.
func countingType(n int) DType {
	if n <= math.MaxInt32 {
		return tensor.Int32
	}
	return tensor.Int64
}

// runningCount returns, for each element of mask, how many are not zero up to and including it in row-major order.
func runningCount(s *Scope, mask *Tensor) *Tensor {
	e := on(s, mask)
	flags := e.Empty(countingType(mask.Numel()), sizesOf(mask), nil)
	e.Map(lower.Identity, flags, lower.In(mask).As(tensor.Bool))
	return view(s, running(s, backend.Sum, flatten(s, flags, 0, -1), 0, flags.DType()), sizesOf(mask))
}

// placesAndValues takes a mask, its running count and a value.
// It gives the value's place among those kept, or -1, and the value.
var placesAndValues = lower.NewFormulas(func(x []Expr) []Expr {
	count := x[1]
	return []Expr{x[0].Select(count, count.Const(0)).Sub(count.Const(1)), x[2]}
})

// compacted returns a list of value, as dtype, at each element of mask that is not zero. It waits for the device.
func compacted(s *Scope, mask *Tensor, value lower.Arg, dtype DType) *Tensor {
	e, sizes := on(s, mask), sizesOf(mask)
	if mask.Numel() == 0 {
		return e.Empty(dtype, []int{0}, nil)
	}
	counts := runningCount(s, mask)
	out := e.Empty(dtype, []int{int(must(counts.At(mask.Numel() - 1)).Int())}, nil)
	if out.Numel() == 0 {
		return out
	}
	job := backend.Scatter{Op: backend.Replace, Unique: true}
	job.In, job.Offsets = e.Temp(dtype, sizes...), e.Temp(tensor.Int64, sizes...)
	e.MapTo(placesAndValues, []backend.Operand{job.Offsets, job.In}, lower.In(mask), lower.In(counts), value)
	job.Out = lower.Restride(e.Operand(out), sizes, make([]int, len(sizes)))
	job.Out.Window = out.Numel()
	e.Run(&job)
	return out
}

//aten:scatter masked_select(Tensor self, Tensor mask) -> Tensor
func maskedSelect(s *Scope, self, mask *Tensor) *Tensor {
	checkDType("mask", mask, tensor.Bool)
	sizes := broadcastSizes("mask", sizesOf(self), sizesOf(mask))
	return compacted(s, expand(s, mask, sizes), lower.In(self), self.DType())
}

// unravelled takes a row-major position and the sizes of all dimensions but the first, and gives its coordinates.
var unravelled = lower.NewFormulas(func(x []Expr) []Expr {
	coordinates, rest := make([]Expr, len(x)), x[0]
	for d := len(x) - 1; d > 0; d-- {
		outer := rest.Div(x[d])
		coordinates[d], rest = rest.Sub(outer.Mul(x[d])), outer
	}
	coordinates[0] = rest
	return coordinates
})

//aten:scatter nonzero(Tensor self) -> Tensor
//aten:scatter argwhere(Tensor self) -> Tensor
func nonzero(s *Scope, self *Tensor) *Tensor {
	e, dtype := on(s, self), countingType(self.Numel())
	positions := compacted(s, self, lower.Index(0, tensor.AppendStrides(nil, sizesOf(self))), dtype)
	out := e.Empty(tensor.Int64, []int{positions.Numel(), self.Dim()}, []int{1, positions.Numel()})
	if out.Numel() == 0 {
		return out
	}
	columns, args := make([]backend.Operand, self.Dim()), []lower.Arg{lower.In(positions)}
	for d, size := range sizesOf(self) {
		if columns[d] = e.Operand(selectIndex(s, out, 1, d)); d > 0 {
			args = append(args, lower.Scalar(tensor.IntScalar(int64(size)), dtype))
		}
	}
	e.MapTo(unravelled, columns, args...)
	return out
}

//aten:scatter nonzero.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
func nonzeroOut(s *Scope, self, out *Tensor) *Tensor {
	checkDType("out", out, tensor.Int64)
	result := nonzero(s, self)
	resizeOut(out, sizesOf(result), stridesOf(result))
	return deliver(s, out, result)
}

//aten:scatter nonzero_numpy(Tensor self) -> Tensor[] as NonzeroColumns
func nonzeroColumns(s *Scope, self *Tensor) []*Tensor {
	if self.Dim() == 0 {
		self = unsqueeze(s, self, 0)
	}
	return unbind(s, nonzero(s, self), 1)
}

//aten:scatter where(Tensor condition) -> Tensor[] as WhereTrue
func whereTrue(s *Scope, condition *Tensor) []*Tensor { return nonzeroColumns(s, condition) }

var nextOfSource = lower.NewFormula(func(x []Expr) Expr {
	self, mask, source, count, available := x[0], x[1], x[2].Input(), x[3].Cast(tensor.Int64), x[4]
	return mask.Select(source.Gather(count.Check(count.Le(available), expr.ErrIndex).Sub(count.Const(1))), self)
})

//aten:scan masked_scatter(Tensor self, Tensor mask, Tensor source) -> Tensor
//aten:scan masked_scatter_(Tensor(a!) self, Tensor mask, Tensor source) -> Tensor(a!)
func maskedScatter(s *Scope, self, mask, source *Tensor) *Tensor {
	checkDType("mask", mask, tensor.Bool)
	checkDType("source", source, self.DType())
	e, sizes := on(s, self), broadcastSizes("mask", sizesOf(self), sizesOf(mask))
	out, counts := e.Empty(self.DType(), sizes, nil), runningCount(s, expand(s, mask, sizes))
	table := lower.In(contiguous(s, source, tensor.Contiguous)).Table(make([]int, len(sizes)))
	if fault := lower.Try(func() {
		e.Map(nextOfSource, out, lower.In(self), lower.In(mask), table, lower.In(counts), lower.Int(source.Numel()))
	}); fault != nil {
		failf("source", fault, "it has %d elements, and the mask takes %v",
			source.Numel(), must(counts.At(out.Numel()-1)))
	}
	return out
}
