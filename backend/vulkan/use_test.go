package vulkan_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/api"
	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/vulkan"
	"github.com/aten/aten/internal/vulkantest"
	"github.com/aten/aten/tensor"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

var names atomic.Int32

// register offers the backend under a new name, with a fault that the test can set, until the test ends.
func register(t *testing.T) (name string, fault *atomic.Int32) {
	name, fault = fmt.Sprint("vulkan_test", names.Add(1)), new(atomic.Int32)
	options := vulkantest.Options(t)
	options.Intercept = func(string, bool) api.Fault { return api.Fault(fault.Load()) }
	t.Cleanup(backend.Register(name, func(index int) (*vulkan.Device, error) {
		d, err := vulkan.Open(index, options)
		if err == nil {
			t.Cleanup(func() {
				if err := d.Close(); err != nil {
					t.Error(err)
				}
			})
		}
		return d, err
	}))
	return name, fault
}

func expect(t *testing.T, x *aten.Tensor, want ...float32) {
	t.Helper()
	if got, err := aten.ToSlice[float32](x); err != nil || !slices.Equal(got, want) {
		t.Fatalf("got %v, %v; want %v", got, err, want)
	}
}

func TestOwnShader(t *testing.T) {
	device, _ := register(t)
	packed := must(os.ReadFile("testdata/spirv/square.spv.gz"))
	square := must(api.NewShader("square", must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(packed)))))))
	host := must(aten.FromSlice([]float32{1, 2, 3, 4}, 4))
	x := must(aten.To(host, device))
	must(aten.Call("aten::add_.Scalar", x, 1))
	tail := must(x.View([]int{3}, []int{1}, 1))
	run := func(runtime *api.Device, memory []api.Range) error {
		return runtime.Dispatch(&api.Job{
			Pipeline: runtime.Pipeline(api.Kernel{Shader: square}),
			Groups:   api.Grid(1),
			Push:     api.Words{}.Uint64(memory[0].Address).Uint32(uint32(memory[0].Size / 4)),
			Writes:   memory,
		})
	}
	if err := vulkan.Use(run, tail); err != nil {
		t.Fatal(err)
	}
	must(aten.Call("aten::add_.Scalar", x, 1))
	expect(t, x, 3, 10, 17, 26)

	if stats := must(vulkan.Runtime(x.Device())).MemoryStats(); stats.Live == 0 {
		t.Errorf("got %+v", stats)
	}
	if err := vulkan.Use(run, x, host); !errors.Is(err, tensor.ErrDevice) {
		t.Errorf("with a CPU tensor: %v", err)
	}
	if err := vulkan.Use(run, nil); !errors.Is(err, tensor.ErrReleased) {
		t.Errorf("with nil: %v", err)
	}
}

func TestRunningOutAndLosingTheDevice(t *testing.T) {
	device, fault := register(t)
	host := must(aten.FromSlice([]float32{1, 2}, 2))
	x := must(aten.To(host, device))

	fault.Store(int32(api.FaultDeviceMemory))
	_, err := aten.Call("aten::zeros", []int{1 << 22}, aten.Kw("device", device))
	if fault.Store(0); !errors.Is(err, tensor.ErrOutOfMemory) {
		t.Errorf("out of memory: %v", err)
	}
	expect(t, x, 1, 2)

	fault.Store(int32(api.FaultDeviceLost))
	_, during := aten.ToSlice[float32](x)
	fault.Store(0)
	_, after := aten.Call("aten::add_.Scalar", x, 1)
	if !errors.Is(during, backend.ErrDeviceLost) || !errors.Is(after, backend.ErrDeviceLost) {
		t.Errorf("device lost: %v, then %v", during, after)
	}
	expect(t, must(aten.To(host, device)), 1, 2)

	if _, err := aten.To(host, device+":99"); !errors.Is(err, backend.ErrNoDevice) {
		t.Errorf("past the last device: %v", err)
	}
}
