package with_test

import (
	"fmt"

	"github.com/aten/aten"
	"github.com/aten/aten/with"
)

func Example() {
	s := aten.NewScope()
	defer s.Close()
	images, filters := s.Zeros([]int{1, 3, 32, 32}), s.Zeros([]int{8, 3, 3, 3})
	fmt.Println(s.Conv2d(images, filters, with.Stride(2), with.Padding(1, 0)).Sizes())
	// Output: [1 8 16 15]
}
