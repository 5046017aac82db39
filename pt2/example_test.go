package pt2_test

import (
	"context"
	"fmt"
	"log"

	"github.com/aten/aten"
	"github.com/aten/aten/pt2"
)

func ExampleLoad() {
	ctx := context.Background()
	model, err := pt2.Load(ctx, "../examples/digits/digits.pt2", pt2.Config{Device: "cpu"})
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()

	s := aten.NewScope()
	defer s.Close()
	outputs, err := model.RunIn(ctx, s, map[string]*aten.Tensor{"images": s.Zeros([]int{5, 8, 8})})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(outputs[0].Sizes())
	// Output: [5 10]
}
