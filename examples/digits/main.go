// Digits reads ten handwritten digits with a small network that was trained in PyTorch.
//
//	go run ./examples/digits
package main

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"log"

	"github.com/aten/aten"
	"github.com/aten/aten/pt2"
	"github.com/aten/aten/safetensors"
	"github.com/aten/aten/with"
)

//go:embed digits.pt2
var archive []byte

//go:embed images.safetensors
var images []byte

func main() {
	ctx := context.Background()
	model, err := pt2.LoadBytes(ctx, archive, pt2.Config{Device: "cpu"})
	check(err)
	defer model.Close()
	inputs, err := safetensors.Read(bytes.NewReader(images), int64(len(images)))
	check(err)

	s := aten.NewScope()
	defer s.Close()
	outputs, err := model.RunIn(ctx, s, inputs)
	check(err)
	fmt.Println(s.Argmax(outputs[0], with.Dim(1)))
	check(s.Err())
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
