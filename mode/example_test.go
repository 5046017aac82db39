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

func ExampleProfiler() {
	s := aten.NewScope()
	defer s.Close()
	x := s.Ones([]int{100})
	var profiler mode.Profiler
	s.Use(profiler.Mode)
	s.Exp(s.Exp(x))
	for _, row := range profiler.Rows() { // WriteTable and WriteTrace show the times too
		fmt.Println(row.Op, row.Calls, "calls,", row.Bytes, "bytes")
	}
	// Output: aten::exp 2 calls, 1600 bytes
}
