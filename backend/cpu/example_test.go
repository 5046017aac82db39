package cpu_test

import (
	"fmt"

	"github.com/aten/aten"
)

// The root package imports this one, and tensors are on the CPU unless a call says otherwise.
func Example() {
	s := aten.NewScope()
	defer s.Close()
	x := s.Ones([]int{2, 3})
	fmt.Println(x.Device(), s.Matmul(x, s.Ones([]int{3})))
	// Output: cpu tensor([3., 3.])
}
