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

// runningCount returns, for each element of a Bool mask that is broadcast to sizes,
// how many are true up to and including it in row-major order.
func runningCount(e lower.Engine, mask *Tensor, sizes []int) *Tensor {
	dtype, n := countingType(tensor.Numel(sizes)), tensor.Numel(sizes)
	flags, counts := e.MapNew(lower.Identity, dtype, sizes, nil, lower.In(mask)), e.Empty(dtype, sizes, nil)
	e.Run(&backend.Scan{Op: backend.Sum, In: e.Reshape(e.Operand(flags), n), Out: e.Reshape(e.Operand(counts), n)})
	return counts
}

// placeIfKept takes a flag, the running count of the flags in its chunk and, if there are several chunks, the count of
// the chunk and the running one of all. It gives the flag's place among those that are set, or -1.
var placeIfKept = lower.NewFormula(func(x []Expr) Expr {
	count := x[1].Cast(tensor.Int64)
	if x[2].Valid() {
		count = count.Add(x[3].Sub(x[2].Cast(tensor.Int64)))
	}
	return x[0].Select(count, count.Const(0)).Sub(count.Const(1))
})

// keptPlaces returns, for each element of mask, its place among those that are not zero, or -1; and their number.
// It counts within chunks so short that a byte holds the count, which moves far less memory than one long scan.
func keptPlaces(s *Scope, mask *Tensor) (places backend.Operand, kept int) {
	const chunk = 128
	e, n := on(s, mask), mask.Numel()
	chunks, length := (n+chunk-1)/chunk, min(n, chunk)
	flags := e.Operand(mask)
	if mask.DType() == tensor.Bool && mask.IsContiguous() && chunks*length == n {
		flags.DType = tensor.Uint8
	} else {
		if flags = e.Temp(tensor.Uint8, chunks, length); chunks*length > n {
			e.Store(lower.Identity, e.Select(flags, 0, chunks-1), lower.Int(0))
		}
		e.Store(lower.Identity, e.Reshape(flags, sizesOf(mask)...), lower.In(mask).As(tensor.Bool))
	}
	flags = e.Reshape(flags, chunks, length)
	counts := e.Empty(tensor.Uint8, flags.Sizes, nil)
	e.Run(&backend.Scan{Op: backend.Sum, In: flags, Out: e.Operand(counts)})

	var ofChunk, ofAll lower.Arg
	totals := counts
	if chunks > 1 {
		last := narrowed(s, counts, 1, chunk-1, 1)
		totals = running(s, backend.Sum, last, 0, tensor.Int64)
		ofChunk, ofAll = lower.In(last), lower.In(totals)
	}
	places = e.Temp(tensor.Int64, chunks, length)
	e.Store(placeIfKept, places, lower.At(&flags), lower.In(counts), ofChunk, ofAll)
	return e.Reshape(places, sizesOf(mask)...), int(must(totals.At(totals.Numel() - 1)).Int())
}

// compacted returns a list of values at each element of mask that is not zero. It waits for the device.
func compacted(s *Scope, mask, values *Tensor) *Tensor {
	e, sizes := on(s, mask), sizesOf(mask)
	if mask.Numel() == 0 {
		return e.Empty(values.DType(), []int{0}, nil)
	}
	places, kept := keptPlaces(s, mask)
	out := e.Empty(values.DType(), []int{kept}, nil)
	if kept == 0 {
		return out
	}
	job := backend.Scatter{Op: backend.Replace, Unique: true, Offsets: places}
	job.In = e.Expand(e.Operand(values), sizes)
	job.Out = lower.Restride(e.Operand(out), sizes, e.Ints(len(sizes)))
	job.Out.Window = kept
	e.Run(&job)
	return out
}

// keptOffsets returns a list of the offsets, by the given strides, of the elements of mask that are not zero.
func keptOffsets(s *Scope, mask *Tensor, strides []int, dtype DType) *Tensor {
	return compacted(s, mask, on(s, mask).MapNew(lower.Identity, dtype, sizesOf(mask), nil, lower.Index(0, strides)))
}

//aten:scatter masked_select(Tensor self, Tensor mask) -> Tensor
func maskedSelect(s *Scope, self, mask *Tensor) *Tensor {
	checkDType("mask", mask, tensor.Bool)
	sizes := broadcastSizes("mask", sizesOf(self), sizesOf(mask))
	return compacted(s, broadcastTo(s, mask, sizes), self)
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
	positions := keptOffsets(s, self, e.RowMajor(sizesOf(self)), dtype)
	out := e.Empty(tensor.Int64, []int{positions.Numel(), self.Dim()}, []int{1, positions.Numel()})
	if out.Numel() == 0 {
		return out
	}
	columns := make([]backend.Operand, 0, smallRank)
	args := append(make([]lower.Arg, 0, smallRank), lower.In(positions))
	for d, size := range sizesOf(self) {
		if columns = append(columns, e.Select(e.Operand(out), 1, d)); d > 0 {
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
	out, counts := e.Empty(self.DType(), sizes, nil), runningCount(e, mask, sizes)
	table := lower.In(contiguous(s, source, tensor.Contiguous)).Table(e.Ints(len(sizes)))
	if fault := lower.Try(func() {
		e.Map(nextOfSource, out, lower.In(self), lower.In(mask), table, lower.In(counts), lower.Int(source.Numel()))
	}); fault != nil {
		failf("source", fault, "it has %d elements, and the mask takes %v",
			source.Numel(), must(counts.At(out.Numel()-1)))
	}
	return out
}
