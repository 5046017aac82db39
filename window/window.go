//go:build window

package window

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/go-gl/glfw/v3.3/glfw"

	"github.com/aten/aten"
	"github.com/aten/aten/api"
	"github.com/aten/aten/backend/vulkan"
	"github.com/aten/aten/tensor"
	"github.com/aten/aten/vision"
)

func init() {
	runtime.LockOSThread()
	vulkan.EnablePresenting()
}

// ErrClosed is the error of showing a tensor after Close.
var ErrClosed = errors.New("the window is closed")

// hiddenPause is how many seconds a frame takes while the window is minimised.
const hiddenPause = 1.0 / 60

// A Window shows tensors of one Vulkan device.
type Window struct {
	native    *glfw.Window // nil once closed
	device    tensor.Device
	swapchain *api.Swapchain
}

// Open opens a resizable window for the tensors of a device, such as "vulkan". The caller closes it.
func Open(title string, width, height int, device string) (*Window, error) {
	if width < 1 || height < 1 || max(width, height) > 1<<14 {
		return nil, fmt.Errorf("%w: a window cannot be %d×%d", aten.ErrArgument, width, height)
	}
	tag, err := tensor.ParseDevice(device)
	if err != nil {
		return nil, err
	}
	gpu, err := vulkan.Runtime(tag)
	if err != nil {
		return nil, err
	}
	native, err := create(title, width, height)
	if err != nil {
		return nil, fmt.Errorf("opening a window, which needs a display: %w", err)
	}
	swapchain, err := gpu.NewSwapchain(func(instance uintptr) (uintptr, error) { return newSurface(instance, native) })
	if err != nil {
		native.Destroy()
		return nil, err
	}
	return &Window{native, tag, swapchain}, nil
}

func create(title string, width, height int) (native *glfw.Window, err error) {
	// Without a display, Init only logs, and the next call panics.
	defer func() {
		if failure := recover(); failure != nil {
			err = fmt.Errorf("%v", failure)
		}
	}()
	if err := glfw.Init(); err != nil {
		return nil, err
	}
	glfw.WindowHint(glfw.ClientAPI, glfw.NoAPI)
	return glfw.CreateWindow(width, height, title, nil, nil)
}

// GLFW returns the window itself, for its keys, its mouse and its size.
func (w *Window) GLFW() *glfw.Window { return w.native }

// Poll handles the events that are waiting, and reports whether the user still wants the window.
func (w *Window) Poll() bool {
	glfw.PollEvents()
	return w.native != nil && !w.native.ShouldClose()
}

// Show displays an image of the window's device, as [vision.ToImage] reads it but without alpha. The image is made
// as large as fits, on black. Show waits for the screen's refresh; while the window is minimised, it only pauses.
func (w *Window) Show(image *aten.Tensor) error {
	if w.native == nil {
		return ErrClosed
	}
	if image.Live() && image.Device() != w.device {
		return fmt.Errorf("%w: the image is on %v, and the window on %v", aten.ErrDevice, image.Device(), w.device)
	}
	var s aten.Scope
	defer s.Close()
	pixels := vision.Pixels(&s, image)
	if s.Err() != nil {
		return s.Err()
	}
	if pixels.Numel() == 0 {
		return fmt.Errorf("%w: sizes %v have no pixels", aten.ErrShape, image.Sizes())
	}
	frame, err := w.swapchain.Fit(w.native.GetFramebufferSize())
	if err != nil {
		return err
	}
	if frame.Width == 0 || w.native.GetAttrib(glfw.Iconified) == glfw.True {
		glfw.WaitEventsTimeout(hiddenPause)
		return nil
	}
	if pixels = fit(&s, pack(&s, pixels, frame.BGRA), frame); s.Err() != nil {
		return s.Err()
	}
	return vulkan.Use(func(_ *api.Device, memory []api.Range) error { return w.swapchain.Present(memory[0]) }, pixels)
}

// Close closes the window. Closing again does nothing.
func (w *Window) Close() error {
	if w.native == nil {
		return nil
	}
	err := w.swapchain.Close()
	w.native.Destroy()
	w.native = nil
	return err
}
