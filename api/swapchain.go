package api

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/aten/aten/api/internal/vk"
)

const (
	swapchainExtension = "VK_KHR_swapchain"
	// A frame is dropped if the screen takes longer than this to free an image, as it may for a hidden window.
	acquirePatience = 250 * time.Millisecond
)

// surfaceExtensions picks VK_KHR_surface and those for each window system.
func surfaceExtensions(offered []string) []string {
	return slices.DeleteFunc(slices.Clone(offered), func(name string) bool {
		return !strings.HasSuffix(name, "_surface")
	})
}

// A Swapchain shows device memory on a window's surface, a frame for each refresh. One goroutine uses it at a time.
type Swapchain struct {
	device  *Device
	surface vk.SurfaceKHR
	format  vk.SurfaceFormatKHR
	copier  batch // for its command buffer and its fence
	fenced  bool  // whether the fence has been handed out, and not yet reset

	handle vk.SwapchainKHR
	images []vk.Image
	extent vk.Extent2D
	stale  bool
}

// A Frame is the layout that [Swapchain.Present] takes: rows with no gaps, of four bytes of sRGB to a pixel.
type Frame struct {
	Width, Height int  // zero while there is nothing to draw on
	BGRA          bool // else RGBA
}

// NewSwapchain returns a swapchain on the VkSurfaceKHR that newSurface makes for a VkInstance, and takes the surface
// over. The device was opened with [Options.Present].
func (d *Device) NewSwapchain(newSurface func(instance uintptr) (uintptr, error)) (*Swapchain, error) {
	if !d.adapter.presents {
		return nil, errorf(ErrUnsupported, "%s lacks %s, or was not opened to present",
			d.adapter.Name, swapchainExtension)
	}
	if err := d.enter(); err != nil {
		return nil, err
	}
	defer d.users.Done()
	surface, err := newSurface(uintptr(d.instance.handle))
	if err != nil {
		return nil, err
	}
	s := &Swapchain{device: d, surface: vk.SurfaceKHR(surface)}
	if err = s.chooseFormat(); err == nil {
		err = s.copier.create(d)
	}
	if err != nil {
		s.destroy()
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.swapchains[s] = true
	return s, nil
}

func (s *Swapchain) chooseFormat() error {
	d, a := s.device, s.device.adapter
	var supported vk.Bool
	r := d.vk.GetPhysicalDeviceSurfaceSupportKHR(a.physical, a.family, s.surface, &supported)
	if err := d.check("ask about the surface", r); err != nil {
		return err
	}
	if supported == vk.False {
		return errorf(ErrUnsupported, "the compute queue of %s cannot present to this display", a.Name)
	}
	formats, r := vk.List(vk.SurfaceFormatKHR{}, func(n *uint32, p *vk.SurfaceFormatKHR) vk.Result {
		return d.vk.GetPhysicalDeviceSurfaceFormatsKHR(a.physical, s.surface, n, p)
	})
	for _, f := range formats {
		if _, ok := blueFirst[f.Format]; ok && f.ColorSpace == vk.ColorSpaceSrgbNonlinearKHR {
			s.format = f
			return nil
		}
	}
	return cmp.Or(d.check("list formats", r), errorf(ErrUnsupported, "the display has no format of 8 bits a channel"))
}

// blueFirst has the formats that will do. A copy converts nothing, so it is all one whether they are sRGB.
var blueFirst = map[vk.Format]bool{
	vk.FormatB8g8r8a8Unorm: true, vk.FormatB8g8r8a8Srgb: true,
	vk.FormatR8g8b8a8Unorm: false, vk.FormatR8g8b8a8Srgb: false,
}

// Fit follows the size of the window, and returns the layout of the next frame. The arguments are that size in
// pixels, for the window systems that leave it to the program.
func (s *Swapchain) Fit(width, height int) (Frame, error) {
	d := s.device
	if err := s.enter(); err != nil {
		return Frame{}, err
	}
	defer d.users.Done()
	var can vk.SurfaceCapabilitiesKHR
	r := d.vk.GetPhysicalDeviceSurfaceCapabilitiesKHR(d.adapter.physical, s.surface, &can)
	if err := d.check("ask about the surface", r); err != nil {
		return Frame{}, err
	}
	extent := can.CurrentExtent
	if least, most := can.MinImageExtent, can.MaxImageExtent; extent.Width == math.MaxUint32 {
		if width <= 0 || height <= 0 {
			return Frame{}, nil
		}
		extent.Width = uint32(min(max(width, int(least.Width)), int(most.Width)))
		extent.Height = uint32(min(max(height, int(least.Height)), int(most.Height)))
	}
	if extent.Width == 0 || extent.Height == 0 {
		return Frame{}, nil
	}
	if s.stale || extent != s.extent {
		if err := d.holdQueue(func() error { return s.rebuild(&can, extent) }); err != nil {
			return Frame{}, err
		}
	}
	return Frame{int(extent.Width), int(extent.Height), blueFirst[s.format.Format]}, nil
}

// rebuild replaces the images. The caller has the queue.
func (s *Swapchain) rebuild(can *vk.SurfaceCapabilitiesKHR, extent vk.Extent2D) error {
	d := s.device
	if can.SupportedUsageFlags&vk.ImageUsageTransferDstBit == 0 {
		return errorf(ErrUnsupported, "the display's images cannot be copied to")
	}
	if err := s.settle(); err != nil {
		return err
	}
	d.vk.DestroySwapchainKHR(d.handle, s.handle)
	s.handle, s.stale = 0, true
	info := vk.SwapchainCreateInfoKHR{
		Surface: s.surface, MinImageCount: can.MinImageCount, ImageArrayLayers: 1, ImageExtent: extent,
		ImageFormat: s.format.Format, ImageColorSpace: s.format.ColorSpace, ImageUsage: vk.ImageUsageTransferDstBit,
		PreTransform: can.CurrentTransform, PresentMode: vk.PresentModeFifoKHR, Clipped: vk.True,
		CompositeAlpha: can.SupportedCompositeAlpha & -can.SupportedCompositeAlpha, // the lowest bit is opaque
	}.Ref()
	var handle vk.SwapchainKHR
	if err := d.check("create a swapchain", d.vk.CreateSwapchainKHR(d.handle, info, &handle)); err != nil {
		return err
	}
	images, r := vk.List(0, func(n *uint32, p *vk.Image) vk.Result {
		return d.vk.GetSwapchainImagesKHR(d.handle, handle, n, p)
	})
	s.handle, s.images, s.extent, s.stale = handle, images, extent, r != vk.Success
	return d.check("list the swapchain's images", r)
}

// Present shows pixels, as the queued work leaves them, in the layout that Fit last returned. It waits until it
// has copied them. If the window has changed its size since Fit, or takes no frames, it may drop this one.
func (s *Swapchain) Present(pixels Range) error {
	d := s.device
	if err := s.enter(); err != nil {
		return err
	}
	defer d.users.Done()
	want := 4 * int64(s.extent.Width) * int64(s.extent.Height)
	if s.stale || pixels.Size != want || pixels.Address%4 != 0 {
		return errorf(ErrInvalid, "a frame comes after Fit, and has %d aligned bytes, not %d", want, pixels.Size)
	}
	buffer, offset, err := d.Buffer(pixels)
	if err != nil {
		return err
	}
	if err := d.Flush(); err != nil { // so that the device works while this waits for an image
		return err
	}
	var index uint32
	r := d.vk.AcquireNextImageKHR(d.handle, s.handle, uint64(acquirePatience), 0, s.copier.fence, &index)
	if r != vk.Success && r != vk.SuboptimalKHR {
		return s.note("acquire an image", r)
	}
	s.fenced = true
	if err := s.show(index, place{vk.Buffer(buffer), offset}); err != nil {
		s.stale = true // which is the only way to give the image back
		return err
	}
	return d.instance.validator.take()
}

// show presents pixels in an image that has just been acquired.
func (s *Swapchain) show(index uint32, pixels place) error {
	d := s.device
	if err := s.await(); err != nil {
		return err
	}
	if err := s.fill(s.images[index], pixels); err != nil {
		return err
	}
	info := vk.PresentInfoKHR{SwapchainCount: 1, PSwapchains: new(s.handle), PImageIndices: &index}.Ref()
	return d.holdQueue(func() error { return s.note("present", d.vk.QueuePresentKHR(d.queue.handle, info)) })
}

// note takes the result of a command that may find that the window has changed.
func (s *Swapchain) note(action string, r vk.Result) error {
	switch r {
	case vk.SuboptimalKHR, vk.ErrorOutOfDateKHR:
		s.stale = true
	case vk.Timeout, vk.NotReady:
	default:
		return s.device.check(action, r)
	}
	return nil
}

// await waits for the fence and resets it. Since the host waits at each step, there are no semaphores to keep.
func (s *Swapchain) await() error {
	if !s.fenced {
		return nil
	}
	d, fence := s.device, &s.copier.fence
	if err := d.check("wait for a frame", d.vk.WaitForFences(d.handle, 1, fence, vk.True, math.MaxUint64)); err != nil {
		return err
	}
	err := d.check("reset a fence", d.vk.ResetFences(d.handle, 1, fence))
	s.fenced = err != nil
	return err
}

// settle waits until nothing uses the images or the fence. The caller has the queue.
func (s *Swapchain) settle() error {
	d := s.device
	return cmp.Or(s.await(), d.check("wait for the display", d.vk.QueueWaitIdle(d.queue.handle)))
}

// fill copies pixels to an image, and returns once it is ready to present.
func (s *Swapchain) fill(image vk.Image, pixels place) error {
	d, b := s.device, &s.copier
	if err := d.check("reset commands", d.vk.ResetCommandPool(d.handle, b.pool, 0)); err != nil {
		return err
	}
	if err := d.check("record commands", d.vk.BeginCommandBuffer(b.buffer, oneTime)); err != nil {
		return err
	}
	change := vk.ImageMemoryBarrier{
		Image: image, NewLayout: vk.ImageLayoutTransferDstOptimal, DstAccessMask: vk.AccessTransferWriteBit,
		SubresourceRange: vk.ImageSubresourceRange{AspectMask: vk.ImageAspectColorBit, LevelCount: 1, LayerCount: 1},
	}.Ref()
	d.vk.CmdPipelineBarrier(b.buffer, allStages, allStages, 0, 1, afterAll, 0, nil, 1, change)
	d.vk.CmdCopyBufferToImage(b.buffer, pixels.buffer, image, change.NewLayout, 1, &vk.BufferImageCopy{
		BufferOffset:     pixels.offset,
		ImageSubresource: vk.ImageSubresourceLayers{AspectMask: vk.ImageAspectColorBit, LayerCount: 1},
		ImageExtent:      vk.Extent3D{Width: s.extent.Width, Height: s.extent.Height, Depth: 1},
	})
	change.OldLayout, change.NewLayout = change.NewLayout, vk.ImageLayoutPresentSrcKHR
	change.SrcAccessMask, change.DstAccessMask = change.DstAccessMask, 0
	d.vk.CmdPipelineBarrier(b.buffer, allStages, allStages, 0, 0, nil, 0, nil, 1, change)
	if err := d.check("record commands", d.vk.EndCommandBuffer(b.buffer)); err != nil {
		return err
	}
	if err := d.holdQueue(func() error {
		return d.check("submit commands", d.vk.QueueSubmit(d.queue.handle, 1, b.info, b.fence))
	}); err != nil {
		return err
	}
	s.fenced = true
	return s.await()
}

// enter is like the device's, and also needs the swapchain to be open.
func (s *Swapchain) enter() error {
	if err := s.device.enter(); err != nil || s.surface != 0 {
		return err
	}
	s.device.users.Done()
	return errorf(ErrClosed, "the swapchain")
}

// Close frees the swapchain and its surface, even if it returns an error, so that the window may then go. It does
// nothing if the swapchain or its device is closed already.
func (s *Swapchain) Close() error {
	d := s.device
	var err error
	_ = d.holdQueue(func() error { // it fails only if the device is closed
		err = s.settle()
		d.mu.Lock()
		defer d.mu.Unlock()
		s.destroy()
		delete(d.swapchains, s)
		return nil
	})
	return err
}

func (s *Swapchain) destroy() {
	if d := s.device; s.surface != 0 {
		s.copier.destroy(d)
		d.vk.DestroySwapchainKHR(d.handle, s.handle)
		d.vk.DestroySurfaceKHR(d.instance.handle, s.surface)
		s.surface, s.fenced = 0, false
	}
}
