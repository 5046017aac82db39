package ops

import (
	"cmp"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// triangular keeps the elements whose distance from the diagonal is at most x[2].
var triangular = lower.NewFormula(func(x []Expr) Expr { return x[1].Le(x[2]).Select(x[0], x[0].Const(0)) })

// triangle zeroes the elements above a diagonal if sign is 1, and those below it if sign is -1.
func triangle(s *Scope, self *Tensor, diagonal, sign int) *Tensor {
	checkRank("self", self, 2, tensor.MaxRank)
	e := on(s, self)
	strides := e.Ints(self.Dim())
	strides[len(strides)-2], strides[len(strides)-1] = -sign, sign
	diagonal = min(max(diagonal, -self.Size(-2)), self.Size(-1))
	return e.MapNew(triangular, self.DType(), sizesOf(self), nil,
		lower.In(self), lower.Index(0, strides), lower.Int(sign*diagonal))
}

//aten:pointwise tril(Tensor self, SymInt diagonal=0) -> Tensor
//aten:pointwise tril_(Tensor(a!) self, SymInt diagonal=0) -> Tensor(a!)
func tril(s *Scope, self *Tensor, diagonal int) *Tensor { return triangle(s, self, diagonal, 1) }

//aten:pointwise triu(Tensor self, SymInt diagonal=0) -> Tensor
//aten:pointwise triu_(Tensor(a!) self, SymInt diagonal=0) -> Tensor(a!)
func triu(s *Scope, self *Tensor, diagonal int) *Tensor { return triangle(s, self, diagonal, -1) }

// belowDiagonal returns how many elements of a matrix have a column less than their row plus shift.
func belowDiagonal(rows, columns, shift int) int {
	empty := min(max(-shift, 0), rows)
	growing := min(max(columns-(empty+shift), 0), rows-empty)
	return growing*(empty+shift) + growing*(growing-1)/2 + (rows-empty-growing)*columns
}

// triangleColumns takes a row, a shift, the number of columns, and whether the triangle is the upper one.
// It returns the row's first column in the triangle, and the one after its last.
func triangleColumns(x []Expr) (first, end Expr) {
	cut := clampIndex(x[0].Add(x[1]), x[2])
	if lower.FlagOf(x[3]) {
		return cut, x[2]
	}
	return cut.Const(0), cut
}

var (
	triangleWidth = lower.NewFormula(func(x []Expr) Expr {
		first, end := triangleColumns(x)
		return end.Sub(first)
	})
	// triangleCoordinates takes what triangleColumns does, with the row counted from the top one;
	// that one, a table of where each row ends in the list, and a place in the list.
	triangleCoordinates = lower.NewFormulas(func(x []Expr) []Expr {
		_, end := triangleColumns(x)
		return []Expr{x[0].Add(x[4]), end.Sub(x[5].Input().Gather(x[0]).Sub(x[6]))}
	})
)

// triangleIndices lists the rows and the columns of the elements on and above a diagonal, or on and below it.
func triangleIndices(s *Scope, rows, columns, diagonal int, upper bool, dtype DType, device *tensor.Device) *Tensor {
	if err := tensor.CheckSizes([]int{rows, columns}); err != nil {
		failf("row", errShape, "there is no matrix of %d by %d", rows, columns)
	}
	// Only the rows from top to bottom have elements, so the work is bounded by the result's size.
	shift := min(max(diagonal, -rows-1), columns) + 1
	n, top, bottom := belowDiagonal(rows, columns, shift), min(max(1-shift, 0), rows), rows
	if upper {
		shift--
		n, top, bottom = rows*columns-belowDiagonal(rows, columns, shift), 0, min(rows, columns-shift)
	}
	out := newTensor(s, nil, []int{2, n}, nil, onlyNumbers.common(cmp.Or(dtype, tensor.Int64)), device)
	if n == 0 {
		return out
	}
	e, fromTop, width, side := on(s, out), lower.Int(top+shift), lower.Int(columns), lower.Flag(upper)
	widths := e.MapNew(triangleWidth, tensor.Int64, []int{bottom - top}, nil,
		lower.Index(0, unitStride), fromTop, width, side)
	ends := running(s, backend.Sum, widths, 0, tensor.Int64)
	e.MapTo(triangleCoordinates, []backend.Operand{e.Select(e.Operand(out), 0, 0), e.Select(e.Operand(out), 0, 1)},
		lower.In(boundariesPassed(s, ends, n, tensor.Int64)), fromTop, width, side,
		lower.Int(top), lower.In(ends).Table([]int{0}), lower.Index(0, unitStride))
	return out
}

//aten:scatter tril_indices(int row, int col, int offset=0, *, ScalarType? dtype=4, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func trilIndices(s *Scope, row, col, offset int, dtype DType, device *tensor.Device) *Tensor {
	return triangleIndices(s, row, col, offset, false, dtype, device)
}

//aten:scatter triu_indices(int row, int col, int offset=0, *, ScalarType? dtype=4, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func triuIndices(s *Scope, row, col, offset int, dtype DType, device *tensor.Device) *Tensor {
	return triangleIndices(s, row, col, offset, true, dtype, device)
}
