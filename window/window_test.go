//go:build window && linux

package window_test

import (
	"errors"
	"image"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-gl/glfw/v3.3/glfw"

	"github.com/aten/aten"
	"github.com/aten/aten/api"
	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/vulkan"
	"github.com/aten/aten/internal/vulkantest"
	"github.com/aten/aten/window"
	"github.com/aten/aten/with"
)

func TestWindow(t *testing.T) {
	t.Setenv("DISPLAY", "")
	if _, err := window.Open("test", 8, 8, "vulkan"); err == nil || !strings.Contains(err.Error(), "needs a display") {
		t.Fatalf("with no display: %v", err)
	}
	if _, err := window.Open("test", 8, 8, "cpu"); !errors.Is(err, aten.ErrDevice) {
		t.Errorf("on the CPU: %v", err)
	}
	startScreen(t)
	w, err := window.Open("test", 200, 100, "vulkan")
	if err != nil {
		t.Fatal(err)
	}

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
		aten.ErrDevice: s.Zeros([]int{2, 2}), aten.ErrShape: s.Narrow(colors, 1, 0, 0), aten.ErrReleased: nil,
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

// The validation layer sees to it that a failure leaves no fence or image in a wrong state.
func TestShowingGoesOnAfterAFailure(t *testing.T) {
	startScreen(t)
	var countdown atomic.Int32 // of commands that can fail, until one does
	options := vulkantest.Options(t)
	options.Present = true
	options.Intercept = func(_ string, fallible bool) api.Fault {
		if fallible && countdown.Add(-1) == 0 {
			return api.FaultHostMemory
		}
		return api.NoFault
	}
	device, err := vulkan.Open(0, options)
	if err != nil {
		t.Fatal(err)
	}
	defer backend.Register("faulty", func(int) (*vulkan.Device, error) { return device, nil })()
	w, err := window.Open("test", 200, 100, "faulty")
	if err != nil {
		t.Fatal(err)
	}
	s := aten.NewScope()
	white := s.Ones([]int{1, 2}, with.Device("faulty"))
	isWhite := shows(w, image.Pt(200, 100), image.Rect(0, 0, 200, 100), [][]uint32{{0xffffff}})
	showUntil(t, w, white, isWhite)

	for n, struck := int32(1), true; struck; n++ {
		countdown.Store(n)
		err := w.Show(white)
		if struck = countdown.Swap(0) <= 0; err != nil && !errors.Is(err, api.ErrOutOfMemory) {
			t.Fatalf("failing command %d: %v", n, err)
		}
		showUntil(t, w, white, isWhite)
	}
	s.Close()
	if err := errors.Join(w.Close(), device.Close()); err != nil {
		t.Error(err)
	}
}
