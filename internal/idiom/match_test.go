package idiom

import (
	"slices"
	"testing"

	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

func TestMatch(t *testing.T) {
	type value = expr.Expr
	square := define("square", tensor.Float32, 1, 1, func(v []expr.Expr) expr.Expr {
		return v[0].Mul(v[0]).MulAdd(v[0].Const(2), v[1])
	})
	for name, c := range map[string]struct {
		dtype tensor.DType
		build func(x, y value) value
		want  []expr.Op // of the values that the arguments stand for
	}{
		"on other values": {tensor.Float32, func(x, y value) value {
			return x.Exp().Mul(x.Exp()).MulAdd(x.Const(2), y.Neg())
		}, []expr.Op{expr.Exp, expr.Neg}},
		"two values for one": {tensor.Float32, func(x, y value) value { return x.Mul(y).MulAdd(x.Const(2), y) }, nil},
		"another constant":   {tensor.Float32, func(x, y value) value { return x.Mul(x).MulAdd(x.Const(3), y) }, nil},
		"another operation":  {tensor.Float32, func(x, y value) value { return x.Add(x).MulAdd(x.Const(2), y) }, nil},
		"another type":       {tensor.Float64, func(x, y value) value { return x.Mul(x).MulAdd(x.Const(2), y) }, nil},
	} {
		p := define(name, c.dtype, 2, 0, func(v []expr.Expr) expr.Expr { return c.build(v[0], v[1]) }).Program
		match, ok := square.Match(p, p.Outputs[0].Value)
		var got []expr.Op
		for _, at := range match.Args {
			got = append(got, p.Code[at].Op)
		}
		if ok != (c.want != nil) || !slices.Equal(got, c.want) {
			t.Errorf("%s: matched %v with arguments %v, want %v", name, ok, got, c.want)
		}
	}
}

func TestMatchCommutes(t *testing.T) {
	type x = []expr.Expr
	id := define("", tensor.Float32, 2, 0, func(v x) expr.Expr { return v[0].Exp().Sub(v[1]).Mul(v[0]) })
	for want, build := range map[bool]func(x) expr.Expr{
		true:  func(v x) expr.Expr { return v[0].Mul(v[0].Exp().Sub(v[1])) },
		false: func(v x) expr.Expr { return v[1].Sub(v[0].Exp()).Mul(v[0]) },
	} {
		p := define("", tensor.Float32, 2, 0, build).Program
		if match, ok := id.Match(p, p.Outputs[0].Value); ok != want || ok && len(match.Inner) != 2 {
			t.Errorf("matched %v with %+v, want %v", ok, match, want)
		}
	}
}
