package safetensors_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/aten/aten"
	"github.com/aten/aten/safetensors"
)

func Example() {
	s := aten.NewScope()
	defer s.Close()
	var file bytes.Buffer
	if err := safetensors.Write(&file, map[string]*aten.Tensor{"ids": s.Arange(3)}); err != nil {
		log.Fatal(err)
	}
	tensors, err := safetensors.Read(bytes.NewReader(file.Bytes()), int64(file.Len()))
	fmt.Println(s.Adopt(tensors["ids"], err))
	// Output: tensor([0, 1, 2])
}
