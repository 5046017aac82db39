package meta_test

import (
	"fmt"

	"github.com/aten/aten"
	"github.com/aten/aten/with"
)

func Example() {
	s := aten.NewScope()
	defer s.Close()
	x := s.Empty([]int{1 << 20, 1 << 20}, with.Device("meta")) // 4 TiB anywhere else
	fmt.Println(s.SumDim(s.Matmul(x, x), []int{0}).Sizes(), s.Err())
	// Output: [1048576] <nil>
}
