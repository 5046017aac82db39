package vulkan_test

import (
	"fmt"
	"log"

	"github.com/aten/aten"
	"github.com/aten/aten/with"
)

func Example() {
	s := aten.NewScope()
	defer s.Close()
	x := s.Arange(4, with.Device("vulkan"))
	squares := s.Mul(x, x) // queued
	if s.Err() != nil {
		log.Fatal(s.Err())
	}
	fmt.Println(aten.ToSlice[int](squares)) // waits
}
