package scope_test

import (
	"errors"
	"fmt"

	"github.com/aten/aten"
	"github.com/aten/aten/scope"
)

func ExampleScope_Index() {
	s := aten.NewScope()
	defer s.Close()
	x := s.View(s.Arange(12), []int{3, 4})
	s.AssignScalar(x, 0, scope.Pick(s.GtScalar(x, 9)))   // x[x > 9] = 0
	fmt.Println(s.Index(x, scope.At(-1), scope.From(1))) // x[-1, 1:]
	// Output: tensor([9, 0, 0])
}

func ExampleScope_Err() {
	s := aten.NewScope()
	defer s.Close()
	s.Relu(s.Add(s.Arange(2), s.Arange(3))) // Add fails, and Relu is skipped
	fmt.Println(errors.Is(s.Err(), aten.ErrShape))
	// Output: true
}
