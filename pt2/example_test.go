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

func ExampleModel_NewSession() {
	ctx := context.Background()
	model, err := pt2.Load(ctx, "testdata/counter/model.pt2", pt2.Config{}) // whose second output counts its calls
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()

	s := aten.NewScope()
	defer s.Close()
	inputs := map[string]*aten.Tensor{"x": s.Zeros([]int{1, 4}), "total": s.Zeros([]int{4})}
	for user := range 2 {
		session, err := model.NewSession()
		if err != nil {
			log.Fatal(err)
		}
		for range 2 {
			outputs, err := session.RunIn(ctx, s, inputs)
			if err != nil {
				log.Fatal(err)
			}
			fmt.Println(user, outputs[1])
		}
		session.Close()
	}
	// Output:
	// 0 tensor([1])
	// 0 tensor([2])
	// 1 tensor([1])
	// 1 tensor([2])
}
