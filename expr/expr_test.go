package expr

import (
	"errors"
	"math"
	"testing"

	"github.com/aten/aten/tensor"
)

func TestBuilderSharesAndDrops(t *testing.T) {
	build := func() *Program {
		var b Builder
		x, k := b.Input(tensor.Float16).Load(), b.Param(tensor.Float16)
		x.Exp()
		k.Check(x, ErrValue)
		b.Store(x.Mul(k).Add(x.Mul(k)).Cast(tensor.Float16), tensor.Float16)
		return b.Program()
	}
	const want = `v0 float32 = load #0
v1 float32 = param #0
v2 bool = cast bool v0
v3 float32 = check v1 v2
v4 float32 = mul v0 v1
v5 float32 = add v4 v4
store float16 v5
`
	if p := build(); p.String() != want || p != build() || p.Uses(Exp) || !p.Uses(Check) {
		t.Errorf("got\n%vwant, as the same pointer each time,\n%s", p, want)
	}
}

func TestMixedTypesPanic(t *testing.T) {
	defer func() {
		if got := recover(); got != "expr: add of float32 and int64" {
			t.Errorf("got %v", got)
		}
	}()
	var b Builder
	b.Input(tensor.Float32).Load().Add(b.Input(0).Load())
}

func TestEval(t *testing.T) {
	i, f := tensor.IntScalar, tensor.FloatScalar
	for _, c := range []struct {
		op         Op
		dtype      tensor.DType
		a, b, want tensor.Scalar
	}{
		{Add, tensor.Int32, i(math.MaxInt32), i(1), i(math.MinInt32)},
		{Div, tensor.Int64, i(math.MinInt64), i(-1), i(math.MinInt64)},
		{Div, tensor.Int64, i(1), i(0), i(0)},
		{FloorDiv, tensor.Int32, i(-7), i(2), i(-4)},
		{Mod, tensor.Int32, i(7), i(-3), i(-2)},
		{Pow, tensor.Int64, i(-1), i(-3), i(-1)},
		{Shr, tensor.Int32, i(-8), i(-1), i(-1)},
		{FloorDiv, tensor.Float32, f(1), f(0.1), f(9)},
		{FloorDiv, tensor.Float64, f(0), f(-2), f(math.Copysign(0, -1))},
		{Log, tensor.Float64, f(0x1p-1074), f(0), f(-744.4400719213812)},
		// The known answers of Philox2x32-10, as Random123 publishes them.
		{Random, tensor.Int64, i(0), i(0), i(0x6cd10df2_ff1dae59)},
		{Random, tensor.Int64, i(-1), i(-1), i(0xab4fd7ad_2c3f628b - 1<<64)},
	} {
		if got := (Instr{Op: c.op, Type: c.dtype}).Eval(c.a, c.b, tensor.Scalar{}); got != c.want {
			t.Errorf("%v %v of %v and %v is %v, want %v", c.dtype, c.op, c.a, c.b, got, c.want)
		}
	}
}

func TestMemosAreSeparate(t *testing.T) {
	var first, second Memo[int]
	calls := 0
	count := func(*Program) int { calls++; return calls }
	p := Copy(tensor.Int8, tensor.Bool)
	if a, b, again := first.Get(p, count), second.Get(p, count), first.Get(p, count); a != 1 || b != 2 || again != 1 {
		t.Errorf("got %d, %d and %d, want 1, 2 and 1", a, b, again)
	}
}

func TestFaultsCombine(t *testing.T) {
	both := ErrIndex | ErrValue
	if !errors.Is(both, ErrIndex) || !errors.Is(both, ErrValue) || errors.Is(both, ErrOverflow) {
		t.Error("a status word must match exactly the faults in it")
	}
}
