// Hello calls one operator by name on every device that it finds.
//
//	go run ./examples/hello
package main

import (
	"fmt"

	"github.com/aten/aten"
	_ "github.com/aten/aten/backend/vulkan"
	"github.com/aten/aten/with"
)

func main() {
	for _, device := range aten.Devices() {
		fmt.Printf("%s: %s\n", device.Name, device.Hardware)
		if result, err := maskedFill(device.Name); err != nil {
			fmt.Println(err)
		} else {
			fmt.Println(result)
		}
	}
}

func maskedFill(device string) (string, error) {
	s := aten.NewScope()
	defer s.Close()
	x := s.To(s.Adopt(aten.FromSlice([]float32{1, 2, 3, 4}, 2, 2)), with.Device(device))
	mask := s.To(s.Adopt(aten.FromSlice([]bool{true, false})), with.Device(device))
	out, err := s.Call("aten::masked_fill.Scalar", x, mask, -1)
	if err != nil {
		return "", err
	}
	return out[0].Tensor().String(), nil
}
