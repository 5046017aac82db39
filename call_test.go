package aten_test

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/aten/aten"
)

func TestBadCalls(t *testing.T) {
	r := newRig(t, "cpu")
	x, released := of(r, []float32{1, 2, 3, 4}, 2, 2), of(r, []float32{1})
	released.Release()
	for _, c := range []struct {
		op    string
		args  []any
		cause error
		words string
	}{
		{"aten::maskd_fill.Scalar", nil, aten.ErrUnknownOperator, "aten::masked_fill.Scalar"},
		{"aten::add", []any{x, x}, aten.ErrUnknownOperator, "aten::add.Tensor"},
		{"torch.ops.aten.add.Tensor", nil, aten.ErrUnknownOperator, "aten::add.Tensor"},
		{"", nil, aten.ErrUnknownOperator, ""},
		{"aten::add.Tensor", []any{x}, aten.ErrArgument, "aten::add.Tensor other missing"},
		{"aten::add.Tensor", []any{x, x, 2}, aten.ErrArgument, "alpha keyword"},
		{"aten::t", []any{x, x}, aten.ErrArgument, "many"},
		{"aten::add.Tensor", []any{x, "two"}, aten.ErrArgument, "other Tensor str"},
		{"aten::add.Tensor", []any{x, struct{}{}}, aten.ErrArgument, "other struct"},
		{"aten::add.Tensor", []any{x, x, aten.Kw("alfa", 2)}, aten.ErrArgument, "alfa"},
		{"aten::add.Tensor", []any{x, x, aten.Kw("other", x)}, aten.ErrArgument, "other twice"},
		{"aten::add.Tensor", []any{aten.Kw("self", x), x}, aten.ErrArgument, "follows"},
		{"aten::add.Tensor", []any{nil, x}, aten.ErrArgument, "self None"},
		{"aten::add.Tensor", []any{(*aten.Tensor)(nil), x}, aten.ErrArgument, "self None"},
		{"aten::add.Tensor", []any{x, new(aten.Tensor)}, aten.ErrReleased, "other"},
		{"aten::add.Tensor", []any{x, released}, aten.ErrReleased, "other"},
		{"aten::add.Tensor", []any{x, of(r, []float32{1, 2, 3})}, aten.ErrShape, "other [3]"},
		{"aten::add.Scalar", []any{x, uint64(math.MaxUint64)}, aten.ErrArgument, "overflows"},
		{"aten::cat", []any{[]*aten.Tensor{x, nil}}, aten.ErrArgument, "tensors nil"},
		{"aten::masked_fill.Scalar", []any{x, x, 0}, aten.ErrDType, "mask bool"},
		{"aten::transpose.int", []any{x, 0, 2}, aten.ErrIndex, "dim1"},
		{"aten::transpose.int", []any{x, 0, 1.0}, aten.ErrArgument, "dim1 int float"},
		{"aten::zeros", []any{3}, aten.ErrArgument, "size"},
		{"aten::zeros", []any{[]int{1 << 40, 1 << 40}}, aten.ErrShape, "size overflows"},
		{"aten::zeros", []any{[]int{1 << 50}}, aten.ErrOutOfMemory, "cpu"},
		{"aten::zeros", []any{make([]int, 65)}, aten.ErrShape, "64"},
		{"aten::zeros", []any{[]int{1}, aten.Kw("device", "cuda")}, aten.ErrDevice, "cuda"},
		{"aten::zeros", []any{[]int{1}, aten.Kw("device", "cpu:1")}, aten.ErrNoDevice, "cpu:1"},
		{"aten::zeros", []any{[]int{1}, aten.Kw("dtype", "complex64")}, aten.ErrDType, "complex64"},
		{"aten::zeros", []any{[]int{1}, aten.Kw("dtype", aten.DType(99))}, aten.ErrDType, "99"},
		{"aten::as_strided", []any{x, []int{2, 2}, []int{math.MaxInt, 1}}, aten.ErrShape, "overflows"},
	} {
		t.Run(c.op, func(t *testing.T) {
			wantError(t, errorOf(aten.Call(c.op, c.args...)), c.cause, strings.Fields(c.words)...)
		})
	}
}

func TestCallsDrivenByData(t *testing.T) {
	r := newRig(t, "cpu")
	var args []any
	decoder := json.NewDecoder(strings.NewReader(`[[2, 1], 9007199254740993]`))
	decoder.UseNumber()
	if err := decoder.Decode(&args); err != nil {
		t.Fatal(err)
	}
	full, err := r.Call("aten::full", append(args, aten.Kw("dtype", "torch.long"))...)
	if err != nil {
		t.Fatal(err)
	}
	flipped, err := r.Call("aten::t.default", full[0])
	if err != nil {
		t.Fatal(err)
	}
	want[int64](r, flipped[0].Tensor(), 9007199254740993, 9007199254740993)
}

func TestResolve(t *testing.T) {
	x := of(newRig(t, "cpu"), []float32{1})
	for name, args := range map[string][]any{
		"aten::add.Tensor":        {x, x},
		"aten::add.Scalar":        {x, 1, 2},
		"aten::add.out":           {x, x, aten.Kw("out", x)},
		"aten::div.Tensor_mode":   {x, x, aten.Kw("rounding_mode", "floor")},
		"aten::pow.Scalar":        {2, x},
		"aten::pow.Tensor_Scalar": {x, 2},
		"aten::squeeze.dim":       {x, 0},
	} {
		base, _, _ := strings.Cut(name, ".")
		if op, err := aten.Resolve(base, args...); err != nil || op.Name() != name {
			t.Errorf("got %v, %v, want %s", op, err, name)
		}
	}
	_, err := aten.Resolve("aten::add", x, "one")
	wantError(t, err, aten.ErrArgument, "aten::add.Tensor", "aten::add.Scalar")
}

func TestWhoOwnsResults(t *testing.T) {
	x := of(newRig(t, "cpu"), []float32{1, 2})
	s := aten.NewScope()
	same, inPlace, dropped, kept := s.Contiguous(x), s.AddScalarInPlace(x, 1), s.Neg(x), s.Keep(s.Neg(x))
	if inPlace != x || same == x || !same.SharesStorage(x) {
		t.Error("an in-place result must be its argument, and contiguous a new handle on the same storage")
	}
	s.Close()
	if !x.Live() || !kept.Live() || same.Live() || dropped.Live() {
		t.Error("Close must release exactly what the scope made and did not hand over")
	}
	kept.Release()
}

func TestFirstErrorSticks(t *testing.T) {
	x := of(newRig(t, "cpu"), []float32{1, 2})
	var s aten.Scope
	defer s.Close()
	if y := s.Relu(s.Add(s.Transpose(x, 0, 5), x)); y != nil {
		t.Errorf("got %v after an error", y)
	}
	s.ZeroInPlace(x)
	wantError(t, s.Err(), aten.ErrIndex, "aten::transpose.int")
	if got, _ := aten.ToSlice[float32](x); !slices.Equal(got, []float32{1, 2}) {
		t.Errorf("a call after the error changed x to %v", got)
	}
}
