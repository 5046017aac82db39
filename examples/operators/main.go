// Operators defines three operators of its own, one in each way, and calls them on every device.
package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/aten/aten"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/with"
)

func define() error {
	// A composite calls other operators, so it runs wherever they do.
	_, errComposite := aten.Define("mylib::center(Tensor x, int dim=-1) -> Tensor",
		func(s *aten.Scope, x *aten.Tensor, dim int) *aten.Tensor {
			return s.Sub(x, s.MeanDim(x, []int{dim}, with.Keepdim(true)))
		})
	// A formula becomes one pass over memory on every backend: vector code on the CPU, a shader on a GPU.
	_, errFormula := aten.DefinePointwise("mylib::snake(Tensor x, Scalar a=1) -> Tensor",
		func(args ...expr.Expr) expr.Expr {
			x, a := args[0], args[1]
			wave := x.Mul(a).Sin()
			return x.Add(wave.Mul(wave).Div(a))
		})
	return errors.Join(errComposite, errFormula, defineCollatz())
}

// show calls each operator on a device, and prints the results.
func show(w io.Writer, device string) error {
	s := aten.NewScope()
	defer s.Close()
	n := s.To(s.Adopt(aten.FromSlice([]int32{1, 6, 7, 27})), with.Device(device))
	x := s.To(n, with.DType(aten.Float32))
	for _, call := range []struct {
		name string
		arg  *aten.Tensor
	}{{"mylib::center", x}, {"mylib::snake", x}, {"mylib::collatz", n}} {
		out, err := s.Call(call.name, call.arg)
		if err != nil {
			return err
		}
		fmt.Fprintln(w, call.name, s.To(out[0].Tensor(), with.Device("cpu")))
	}
	return s.Err()
}

func main() {
	if err := define(); err != nil {
		log.Fatal(err)
	}
	for _, d := range aten.Devices() {
		if d.Err != nil || d.Name == "meta" {
			continue
		}
		fmt.Printf("%s: %s\n", d.Name, d.Hardware)
		if err := show(os.Stdout, d.Name); err != nil {
			log.Fatal(err)
		}
	}
}
