package mode_test

import (
	"fmt"

	"github.com/aten/aten"
	"github.com/aten/aten/mode"
)

func ExampleCounter() {
	s := aten.NewScope()
	defer s.Close()
	x := s.Ones([]int{3})
	var counter mode.Counter
	remove := s.Use(counter.Mode)
	s.Add(s.Mul(x, x), s.Mul(x, x))
	remove()
	fmt.Println(counter.Counts())
	// Output: map[aten::add.Tensor:1 aten::mul.Tensor:2]
}
