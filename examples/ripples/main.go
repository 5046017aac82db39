//go:build window

// Ripples shows rain on a pond, simulated and drawn by operators on a GPU. Click to add a drop.
//
//	go run -tags window ./examples/ripples
package main

import (
	"cmp"
	"errors"
	"flag"
	"log"
	"math/rand/v2"

	"github.com/go-gl/glfw/v3.3/glfw"

	"github.com/aten/aten"
	"github.com/aten/aten/window"
)

const (
	width, height = 480, 270
	margin        = 4 * dropSize // where no rain falls, since an edge would cut the drop
	framesPerDrop = 25
)

func main() {
	log.SetFlags(0)
	device := flag.String("device", "vulkan", "a Vulkan device")
	flag.Parse()
	if err := run(*device); err != nil {
		log.Fatal(err)
	}
}

func run(device string) error {
	w, err := window.Open("Ripples", 2*width, 2*height, device)
	if err != nil {
		return err
	}
	var lasting, s aten.Scope // the second is for one frame
	defer lasting.Close()
	p := newPond(&lasting, height, width, device)

	native := w.GLFW()
	native.SetAspectRatio(width, height)
	native.SetMouseButtonCallback(func(_ *glfw.Window, _ glfw.MouseButton, action glfw.Action, _ glfw.ModifierKey) {
		x, y := native.GetCursorPos()
		if across, down := native.GetSize(); action == glfw.Press {
			p.drop(&s, y*height/float64(down), x*width/float64(across))
		}
	})
	err = lasting.Err()
	for frame := 0; err == nil && w.Poll(); frame++ {
		if frame%framesPerDrop == 0 {
			p.drop(&s, margin+rand.Float64()*(height-2*margin), margin+rand.Float64()*(width-2*margin))
		}
		p.step(&s)
		picture := p.picture(&s)
		err = cmp.Or(s.Err(), w.Show(picture))
		s.Close()
	}
	return errors.Join(err, w.Close())
}
