//go:build window && linux

package window_test

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-gl/glfw/v3.3/glfw"

	"github.com/aten/aten"
	"github.com/aten/aten/window"
)

// startScreen gives the test an X server of its own, with a window manager.
func startScreen(t *testing.T) {
	t.Setenv("DISPLAY", ":"+serve(t, "Xvfb", "-displayfd", "1", "-screen", "0", "640x480x24", "-nolisten", "tcp"))
	serve(t, "openbox", "--sm-disable", "--startup", "echo ready")
	t.Cleanup(glfw.Terminate)
}

// serve runs a program until the test ends, and returns the line with which it says that it is ready.
func serve(t *testing.T, name string, args ...string) string {
	cmd := exec.Command(name, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatalf("%v; scripts/install-window.sh installs it", err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Signal(syscall.SIGTERM), cmd.Wait() })
	line, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		t.Fatalf("%s did not start: %v", name, err)
	}
	return strings.TrimSpace(line)
}

// screenshot returns the size of a window and its pixels, as 0xRRGGBB, from the X server.
func screenshot(w *window.Window) (image.Point, func(x, y int) uint32, error) {
	dump, err := exec.Command("xwd", "-silent", "-nobdrs", "-id", fmt.Sprint(w.GLFW().GetX11Window())).Output()
	if err != nil {
		return image.Point{}, nil, err
	}
	field := func(i int) int { return int(binary.BigEndian.Uint32(dump[4*i:])) }
	headerSize, width, height, rowSize, colors := field(0), field(4), field(5), field(12), field(19)
	pixels := dump[headerSize+12*colors:]
	return image.Pt(width, height), func(x, y int) uint32 {
		return binary.LittleEndian.Uint32(pixels[y*rowSize+4*x:]) & 0xffffff
	}, nil
}

// showUntil shows frames until check passes, since the window manager acts in its own time.
func showUntil(t *testing.T, w *window.Window, frame *aten.Tensor, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; {
		w.Poll()
		if err := w.Show(frame); err != nil {
			t.Fatal(err)
		}
		if err := check(); err == nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

// shows checks every pixel: a grid of colours fills area, and the rest is black.
func shows(w *window.Window, size image.Point, area image.Rectangle, grid [][]uint32) func() error {
	return func() error {
		got, at, err := screenshot(w)
		if err != nil || got != size {
			return errors.Join(err, fmt.Errorf("the window is %v, want %v", got, size))
		}
		for y := range size.Y {
			for x := range size.X {
				var want uint32
				if p := image.Pt(x, y); p.In(area) {
					p = p.Sub(area.Min)
					want = grid[p.Y*len(grid)/area.Dy()][p.X*len(grid[0])/area.Dx()]
				}
				if at(x, y) != want {
					return fmt.Errorf("pixel %d, %d is %06x, want %06x", x, y, at(x, y), want)
				}
			}
		}
		return nil
	}
}
