package matrix

import (
	"errors"
	"math"
	"testing"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/tensor"
)

// expanded returns ones that all lie in one place.
func expanded(sizes ...int) backend.Operand {
	o := dense(tensor.Float32, func() float64 { return 1 }, 1)
	o.Sizes, o.Strides = sizes, make([]int, len(sizes))
	return o
}

func TestSumsTooLongForMemory(t *testing.T) {
	for _, n := range []int{mostTerms, math.MaxInt / 128} {
		out := dense(tensor.Float32, nil, 1, 64, 1, 1, 1)
		for name, err := range map[string]error{
			"channels": Conv(&backend.Conv{
				Window: square(1, 1), Groups: 1,
				In: expanded(1, n, 1, 1, 1), Weight: expanded(64, n, 1, 1, 1), Out: out,
			}, 0),
			"taps": Pool(&backend.Pool{
				Window: square(1, 1), Kernel: [3]int{1, n, 1}, In: expanded(1, 64, 1, n, 1), Out: out,
			}, 0),
			"features": Attention(&backend.Attention{
				Q: expanded(1, 1, 8, n), K: expanded(1, 1, 8, n), V: expanded(1, 1, 8, 1),
				Out: dense(tensor.Float32, nil, 1, 1, 8, 1),
			}, 0),
		} {
			if !errors.Is(err, tensor.ErrOutOfMemory) {
				t.Errorf("%d %s: got error %v", n, name, err)
			}
		}
	}
}

func TestScratchOutsideTheHeap(t *testing.T) {
	const channels = mostOnHeap / 32
	job := backend.Conv{
		Window: square(1, 1), Groups: 1, In: expanded(1, channels, 1, 1, 1), Weight: expanded(16, channels, 1, 1, 1),
		Out: dense(tensor.Float32, nil, 1, 16, 1, 1, 1),
	}
	succeed(t, Conv(&job, 0))
	if got := valuesOf(&job.Out); got[0] != channels || got[15] != channels {
		t.Errorf("got %v, want %d", got, channels)
	}
}

func TestWarmJobsAllocateNothing(t *testing.T) {
	ones := expanded(1, 30, 30)
	product := &backend.MatMul{A: ones, B: ones, Out: dense(tensor.Float32, nil, ones.Sizes...)}
	image := dense(tensor.Float32, nil, 1, 32, 1, 12, 12)
	conv := &backend.Conv{
		Window: square(3, 1), Groups: 1, In: expanded(image.Sizes...), Weight: expanded(32, 32, 1, 3, 3), Out: image,
	}
	pool := &backend.Pool{Window: conv.Window, Kernel: [3]int{1, 3, 3}, In: conv.In, Out: image}
	heads := expanded(1, 2, 9, 16)
	attention := &backend.Attention{Q: heads, K: heads, V: heads, Out: dense(tensor.Float32, nil, heads.Sizes...)}
	run := func() {
		MatMul(product, 0)
		succeed(t, errors.Join(Conv(conv, 0), Pool(pool, 0), Attention(attention, 0)))
	}
	for range 500 { // since under the race detector a pool forgets at random
		if testing.AllocsPerRun(1, run) == 0 {
			return
		}
	}
	t.Error("every run allocates")
}
