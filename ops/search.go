package ops

import (
	"slices"

	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// bisectionsPerJob is the most steps of a binary search that one program takes.
const bisectionsPerJob = 16

// bisected takes a sorted table, a value, whether to pass over equal elements, a position that is
// not past the answer (absent for 0), and then the lengths of the steps to try from there.
var bisected = lower.NewFormula(func(x []Expr) Expr {
	table, value, at, precedes := x[0].Input(), x[1], x[3], Expr.Lt
	if lower.FlagOf(x[2]) {
		precedes = Expr.Le
	}
	if !at.Valid() {
		at = x[4].Const(0)
	}
	for _, step := range x[4:] {
		pass := precedes(table.Gather(at.Add(step.Sub(step.Const(1)))), value)
		if value.Type().IsFloat() {
			pass = pass.Or(value.IsNaN())
		}
		at = pass.Select(at.Add(step), at)
	}
	return at
})

// insertionPoints stores in out where each value belongs in its row of sorted, which is contiguous.
// sorted has one row, or else the leading sizes of out.
func insertionPoints(s *Scope, out, sorted *Tensor, value lower.Arg, right bool) *Tensor {
	e := on(s, out)
	rows := e.Ints(out.Dim())
	copy(rows, stridesOf(sorted)[:sorted.Dim()-1])
	var from lower.Arg
	for candidates := sorted.Size(-1) + 1; ; from = lower.In(out) {
		args := append(e.Args(), lower.In(sorted).Table(rows), value, lower.Flag(right), from)
		for i := 0; i < bisectionsPerJob && (i == 0 || candidates > 1); i++ {
			args = append(args, lower.Int(candidates/2))
			candidates -= candidates / 2
		}
		if e.Map(bisected, out, args...); candidates == 1 {
			return out
		}
	}
}

// tensorOrNumber returns an argument that is a tensor or a number as dtype, and its sizes.
func tensorOrNumber(v dispatch.Value, dtype DType) (lower.Arg, []int) {
	if t := v.Tensor(); t != nil {
		return lower.In(t).As(dtype), sizesOf(t)
	}
	return lower.Scalar(v.Scalar(), dtype).As(dtype), nil
}

//aten:pointwise searchsorted.Tensor(Tensor sorted_sequence, Tensor self, *, bool out_int32=False, bool right=False, str? side=None, Tensor? sorter=None) -> Tensor
//aten:pointwise searchsorted.Scalar(Tensor sorted_sequence, Scalar self, *, bool out_int32=False, bool right=False, str? side=None, Tensor? sorter=None) -> Tensor
func searchsorted(s *Scope, sortedSequence *Tensor, self dispatch.Value, outInt32, right bool, side *string,
	sorter *Tensor) *Tensor {
	if side != nil {
		if *side != "right" && (*side != "left" || right) {
			failf("side", errArgument, `want "right", or "left" with right unset, got %q`, *side)
		}
		right = *side == "right"
	}
	checkRank("sorted_sequence", sortedSequence, 1, tensor.MaxRank)
	dtype := resultType(dispatch.Tensor(sortedSequence), self)
	value, sizes := tensorOrNumber(self, dtype)
	if lead := sortedSequence.Dim() - 1; lead > 0 &&
		(len(sizes) != lead+1 || !slices.Equal(sizes[:lead], sizesOf(sortedSequence)[:lead])) {
		failf("self", errShape, "sizes %v and %v differ before the last dimension",
			slices.Clone(sizes), sortedSequence.Sizes())
	}
	if sorter != nil {
		checkSizes("sorter", sorter, sizesOf(sortedSequence)...)
		sortedSequence = gather(s, sortedSequence, -1, sorter)
	}
	positions := tensor.Int64
	if outInt32 {
		positions = tensor.Int32
		checkFits("sorted_sequence", tensor.IntScalar(int64(sortedSequence.Size(-1))), positions)
	}
	sorted := contiguous(s, converted(s, sortedSequence, dtype), tensor.Contiguous)
	out := on(s, sorted).Empty(tensor.Int64, sizes, nil)
	return converted(s, insertionPoints(s, out, sorted, value, right), positions)
}

//aten:pointwise bucketize.Tensor(Tensor self, Tensor boundaries, *, bool out_int32=False, bool right=False) -> Tensor
//aten:pointwise bucketize.Scalar(Scalar self, Tensor boundaries, *, bool out_int32=False, bool right=False) -> Tensor
func bucketize(s *Scope, self dispatch.Value, boundaries *Tensor, outInt32, right bool) *Tensor {
	checkRank("boundaries", boundaries, 1, 1)
	return searchsorted(s, boundaries, self, outInt32, right, nil, nil)
}

// foundAt takes a table, a value, where it would be inserted after its equals, and whether to invert the answer.
var foundAt = lower.NewFormula(func(x []Expr) Expr {
	table, value, after := x[0].Input(), x[1], x[2]
	found := after.Gt(after.Const(0)).And(table.Gather(after.Sub(after.Const(1))).Eq(value))
	if lower.FlagOf(x[3]) {
		return found.Not()
	}
	return found
})

// isin takes no advantage of assume_unique.
//
//aten:sort isin.Tensor_Tensor(Tensor elements, Tensor test_elements, *, bool assume_unique=False, bool invert=False) -> Tensor
func isin(s *Scope, elements, testElements *Tensor, assumeUnique, invert bool) *Tensor {
	e := on(s, elements)
	onlyNumbers.common(elements.DType())
	onlyNumbers.common(testElements.DType())
	dtype := resultType(dispatch.Tensor(elements), dispatch.Tensor(testElements))
	sorted, _ := sortAlong(s, flatten(s, converted(s, testElements, dtype), 0, -1), 0, false, true)
	value := lower.In(elements).As(dtype)
	after := insertionPoints(s, e.Empty(tensor.Int64, sizesOf(elements), nil), sorted, value, true)
	out := e.Empty(tensor.Bool, sizesOf(elements), nil)
	e.Map(foundAt, out, lower.In(sorted).Table(e.Ints(out.Dim())), value, lower.In(after), lower.Flag(invert))
	return out
}
