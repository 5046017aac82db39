//go:build window

package window_test

import (
	"log"

	"github.com/aten/aten"
	"github.com/aten/aten/window"
	"github.com/aten/aten/with"
)

func Example() {
	w, err := window.Open("Noise", 640, 480, "vulkan")
	if err != nil {
		log.Fatal(err)
	}
	s := aten.NewScope()
	for err == nil && w.Poll() {
		err = w.Show(s.Rand([]int{3, 48, 64}, with.Device("vulkan")))
		s.Close()
	}
	log.Print(err, w.Close())
}
