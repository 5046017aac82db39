package tensor_test

import (
	"fmt"
	"log"

	"github.com/aten/aten"
	"github.com/aten/aten/tensor"
)

func ExampleBorrow() {
	x, err := aten.FromSlice([]float32{1, 2, 3})
	if err != nil {
		log.Fatal(err)
	}
	defer x.Release()
	err = tensor.Borrow(x, func(values []float32) { values[1] = 20 })
	fmt.Println(x, err)
	// Output: tensor([ 1., 20.,  3.]) <nil>
}

func ExamplePromote() {
	fmt.Println(tensor.Promote(tensor.Uint8, tensor.Int8), tensor.Promote(tensor.Int64, tensor.Float16))
	// Output: int16 float16
}

func ExampleTensor_Format() {
	s := aten.NewScope()
	defer s.Close()
	x := s.Sqrt(s.Arange(3))
	fmt.Printf("%v\n%.1f\n", x, x)
	// Output:
	// tensor([0.0000, 1.0000, 1.4142])
	// tensor([0.0, 1.0, 1.4])
}
