package backend_test

import (
	"fmt"

	"github.com/aten/aten"
	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu"
	"github.com/aten/aten/with"
)

// plain has the CPU's memory and none of its primitives, so its operators take the fallback.
type plain struct{ backend.Device }

func ExampleRegister() {
	remove := backend.Register("plain", func(index int) (plain, error) {
		if index > 0 {
			return plain{}, backend.ErrNoDevice
		}
		return plain{new(cpu.Device)}, nil
	})
	defer remove()

	s := aten.NewScope()
	defer s.Close()
	x := s.To(s.Arange(3), with.Device("plain"))
	fmt.Println(aten.ToSlice[int](s.Mul(x, x)))
	fmt.Println("fallbacks:", s.Fallbacks())
	// Output:
	// [0 1 4] <nil>
	// fallbacks: 1
}
