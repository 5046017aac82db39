package ops_test

import (
	"fmt"
	"log"

	"github.com/aten/aten"
)

// The root package imports this one, which registers ATen's operators.
func Example() {
	op, err := aten.Lookup("aten::masked_fill.Scalar")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(op.Schema())
	// Output: aten::masked_fill.Scalar(Tensor self, Tensor mask, Scalar value) -> Tensor
}
