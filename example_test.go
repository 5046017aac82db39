package aten_test

import (
	"fmt"
	"log"

	"github.com/aten/aten"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/with"
)

func ExampleCall() {
	x, _ := aten.FromSlice([]float32{1, 2, 3, 4}, 2, 2)
	defer x.Release()
	mask, _ := aten.FromSlice([]bool{true, false})
	defer mask.Release()

	out, err := aten.Call("aten::masked_fill.Scalar", x, mask, -1)
	if err != nil {
		log.Fatal(err)
	}
	y := out[0].Tensor()
	defer y.Release()
	fmt.Println(aten.ToSlice[float32](y))
	// Output: [-1 2 -1 4] <nil>
}

func ExampleNewScope() {
	s := aten.NewScope()
	defer s.Close()
	x := s.Arange(3, with.DType(aten.Float32))
	fmt.Println(s.Softmax(s.MulScalar(x, 2), -1), s.Err())
	// Output: tensor([0.0159, 0.1173, 0.8668]) <nil>
}

func ExampleDefine() {
	op, err := aten.Define("example::scale(Tensor x, float k=2.) -> Tensor",
		func(s *aten.Scope, x *aten.Tensor, k float64) *aten.Tensor { return s.MulScalar(x, k) })
	if err != nil {
		log.Fatal(err)
	}
	defer op.Undefine()

	s := aten.NewScope()
	defer s.Close()
	out, err := s.Call("example::scale", s.Arange(3), aten.Kw("k", 10))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(out[0].Tensor())
	// Output: tensor([ 0., 10., 20.])
}

func ExampleDefinePointwise() {
	op, err := aten.DefinePointwise("example::gap(Tensor a, Tensor b) -> Tensor",
		func(x ...expr.Expr) expr.Expr { return x[0].Sub(x[1]).Abs() })
	if err != nil {
		log.Fatal(err)
	}
	defer op.Undefine()

	s := aten.NewScope()
	defer s.Close()
	out, err := s.Call("example::gap", s.Arange(3), s.Ones([]int{1}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(out[0].Tensor())
	// Output: tensor([1., 0., 1.])
}
