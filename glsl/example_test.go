package glsl_test

import (
	"encoding/binary"
	"fmt"
	"log"

	"github.com/aten/aten/glsl"
)

func ExampleLoad() {
	spirv, err := glsl.Load("probe")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("magic number %#x\n", binary.LittleEndian.Uint32(spirv))
	// Output: magic number 0x7230203
}
