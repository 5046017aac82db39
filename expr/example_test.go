package expr_test

import (
	"fmt"

	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

func ExampleBuilder() {
	var b expr.Builder
	x, k := b.Input(tensor.Float32).Load(), b.Param(tensor.Float32)
	b.Store(x.Mul(k).Max(x.Const(0)), tensor.Float16)
	program := b.Program()
	fmt.Println(program.Uses(expr.Max), program.Uses(expr.Exp), program.Outputs[0].DType)
	// Output: true false float16
}
