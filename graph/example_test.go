package graph_test

import (
	"context"
	"fmt"
	"log"

	"github.com/aten/aten"
	"github.com/aten/aten/graph"
)

func ExampleCapture() {
	// The three calls become one pass over the elements.
	f, err := graph.Capture("cpu", func(s *aten.Scope, in []*aten.Tensor) []*aten.Tensor {
		return []*aten.Tensor{s.Relu(s.SubScalar(s.Mul(in[0], in[0]), 2))}
	})
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()

	s := aten.NewScope()
	defer s.Close()
	fmt.Println(f.Run(context.Background(), s, s.Arange(4)))
	// Output: [tensor([0, 0, 2, 7])] <nil>
}
