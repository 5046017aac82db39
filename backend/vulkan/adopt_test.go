package vulkan_test

import (
	"errors"
	"sync"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/api"
	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/vulkan"
	"github.com/aten/aten/internal/vulkantest"
	"github.com/aten/aten/tensor"
)

// A runtime of its own stands for the program, and its validation layer watches both.
func TestAdoptedDeviceSharesBuffers(t *testing.T) {
	succeed := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	program := must(api.Open(0, vulkantest.Options(t)))
	own := must(program.Alloc(api.Alignment))
	succeed(program.Write(own.Slice(0, 16), tensor.BytesOf([]float32{1, 2, 3, 4})))
	succeed(program.Synchronize())
	buffer, _, err := program.Buffer(own)
	succeed(err)

	handles := program.Handles()
	handles.Version, handles.Features = 0, 0
	device := must(vulkan.Adopt(handles, api.Options{}))
	defer backend.Register("adopted", func(int) (*vulkan.Device, error) { return device, nil })()
	runtime := must(vulkan.Runtime(must(tensor.ParseDevice("adopted"))))
	if got := runtime.Info().Features; got != 0 {
		t.Errorf("it uses %v, which the program did not enable", got)
	}
	shared := must(runtime.Import(buffer, api.Alignment))

	s := aten.NewScope()
	s.ForbidFallback()
	x := s.Adopt(vulkan.Wrap("adopted", shared, aten.Float32, []int{2, 2}, nil))
	var lenders sync.WaitGroup
	for range 4 {
		lenders.Go(func() {
			err := runtime.WithQueue(func(uintptr) error { return errors.ErrUnsupported })
			if !errors.Is(err, errors.ErrUnsupported) {
				t.Error(err)
			}
		})
		s.AddScalarInPlace(x, 1)
	}
	lenders.Wait()
	succeed(s.Err())
	expect(t, x, 5, 6, 7, 8)
	s.Close()

	failure := func(_ any, err error) error { return err }
	for name, err := range map[string]error{
		"no handles":       failure(vulkan.Adopt(api.Handles{}, api.Options{})),
		"twice":            failure(runtime.Import(buffer, api.Alignment)),
		"an odd size":      failure(runtime.Import(buffer, 100)),
		"too large":        failure(runtime.Import(buffer, 1<<40)),
		"beyond its end":   failure(vulkan.Wrap("adopted", shared.Slice(0, 512), aten.Uint8, []int{1}, nil)),
		"at an odd offset": failure(vulkan.Wrap("adopted", shared.Slice(4, 4), aten.Uint8, []int{1}, nil)),
	} {
		if !errors.Is(err, api.ErrInvalid) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	succeed(runtime.Forget(shared))
	if _, err := vulkan.Wrap("adopted", shared, aten.Uint8, []int{1}, nil); !errors.Is(err, api.ErrInvalid) {
		t.Errorf("once forgotten: got %v", err)
	}
	must(runtime.Import(buffer, api.Alignment)) // closing must leave it alone, as it must the device
	succeed(device.Close())

	var got [4]float32
	succeed(program.Read(tensor.BytesOf(got[:]), own.Slice(0, 16)))
	if got != [4]float32{5, 6, 7, 8} {
		t.Errorf("the program's buffer holds %v", got)
	}
	succeed(program.Close())
}
