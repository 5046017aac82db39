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
	"github.com/aten/aten/with"
)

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

func TestWindow(t *testing.T) {
	t.Setenv("DISPLAY", "")
	if _, err := window.Open("test", 8, 8, "vulkan"); err == nil || !strings.Contains(err.Error(), "needs a display") {
		t.Fatalf("with no display: %v", err)
	}
	if _, err := window.Open("test", 8, 8, "cpu"); !errors.Is(err, aten.ErrDevice) {
		t.Errorf("on the CPU: %v", err)
	}
	t.Setenv("DISPLAY", ":"+serve(t, "Xvfb", "-displayfd", "1", "-screen", "0", "640x480x24", "-nolisten", "tcp"))
	serve(t, "openbox", "--sm-disable", "--startup", "echo ready")
	w, err := window.Open("test", 200, 100, "vulkan")
	if err != nil {
		t.Fatal(err)
	}
	defer glfw.Terminate()

	s := aten.NewScope()
	defer s.Close()
	grid := [][]uint32{{0xff0000, 0x00ff00, 0x0000ff, 0x123456}, {0xffffff, 0x808080, 0x010203, 0xfedcba}}
	var planes [3][2][4]uint8
	for at := range 3 * 2 * 4 {
		channel, y, x := at/8, at/4%2, at%4
		planes[channel][y][x] = uint8(grid[y][x] >> (16 - 8*channel))
	}
	colors := s.To(s.Adopt(aten.FromNested(planes)), with.Device("vulkan"))
	grey := s.To(s.Adopt(aten.FromNested([][]float32{{0.2, 7}})), with.Device("vulkan"))
	showUntil(t, w, colors, shows(w, image.Pt(200, 100), image.Rect(0, 0, 200, 100), grid))

	w.GLFW().SetSize(321, 120)
	showUntil(t, w, colors, shows(w, image.Pt(321, 120), image.Rect(40, 0, 280, 120), grid))
	for i := range 20 {
		w.GLFW().SetSize(100+7*i, 300-9*i)
		showUntil(t, w, colors, func() error { return nil })
	}
	w.GLFW().SetSize(120, 200)
	showUntil(t, w, s.DivScalar(colors, 255), shows(w, image.Pt(120, 200), image.Rect(0, 70, 120, 130), grid))

	w.GLFW().Iconify()
	for range 3 {
		showUntil(t, w, colors, func() error {
			if w.GLFW().GetAttrib(glfw.Iconified) != glfw.True {
				return errors.New("the window is not minimised")
			}
			return nil
		})
	}
	w.GLFW().Restore()
	showUntil(t, w, grey, shows(w, image.Pt(120, 200), image.Rect(0, 70, 120, 130), [][]uint32{{0x333333, 0xffffff}}))

	for cause, frame := range map[error]*aten.Tensor{
		aten.ErrDevice: s.Zeros([]int{2, 2}), aten.ErrShape: s.Narrow(colors, 1, 0, 0), aten.ErrArgument: nil,
	} {
		if err := w.Show(frame); !errors.Is(err, cause) {
			t.Errorf("got %v, want %v", err, cause)
		}
	}
	if w.GLFW().SetShouldClose(true); w.Poll() {
		t.Error("Poll goes on after the user has closed the window")
	}
	if err := errors.Join(w.Close(), w.Close(), aten.Synchronize("vulkan")); err != nil {
		t.Error(err)
	}
	if err := w.Show(colors); !errors.Is(err, window.ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
}
