package lower_test

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu"
	"github.com/aten/aten/internal/casetest"
	"github.com/aten/aten/replay"
	"github.com/aten/aten/tensor"
	"github.com/aten/aten/with"
)

// An unfused device is the CPU with only the primitives that the fused ones are made of.
type unfused struct {
	backend.Device
	backend.Pointwiser
	backend.Reducer
	backend.MatMuler
}

// A declining device offers every primitive, and declines the fused ones.
type declining struct {
	backend.Device
	backend.Runner
}

func registerUnfused(t *testing.T) {
	host := new(cpu.Device)
	device := unfused{host, host, host, host}
	t.Cleanup(backend.Register("unfused", func(int) (unfused, error) { return device, nil }))
	t.Cleanup(backend.Register("declining", func(int) (declining, error) {
		return declining{host, func(job backend.Job) error { return backend.Run(device, job) }}, nil
	}))
}

var fusedOperator = regexp.MustCompile(`conv|pool|softmax|(layer|rms|group|instance|batch)_norm|attention`)

func TestDefaultsGiveRecordedResults(t *testing.T) {
	registerUnfused(t)
	sets := map[string]func(testing.TB) []*replay.Case{"own": casetest.Own, "conformance": casetest.Conformance}
	unrelated := func(c *replay.Case) bool { return !fusedOperator.MatchString(c.Op) }
	for name, load := range sets {
		t.Run(name, func(t *testing.T) {
			cases := slices.DeleteFunc(slices.Clone(load(t)), unrelated)
			casetest.Run(t, "unfused", cases)
			casetest.Run(t, "declining", cases)
		})
	}
}

// A trial calls an operator on random tensors, which are the same on every device.
type trial struct {
	*aten.Scope
	device string
	random *rand.Rand
}

func (r trial) floats(sizes ...int) *aten.Tensor {
	values := make([]float32, tensor.Numel(sizes))
	for i := range values {
		values[i] = r.random.Float32()*2 - 1
	}
	return r.To(r.Adopt(aten.FromSlice(values, sizes...)), with.Device(r.device))
}

func (r trial) channelsLast(n, c, h, w int) *aten.Tensor {
	return r.Permute(r.floats(n, h, w, c), []int{0, 3, 1, 2})
}

// runTrial returns the elements that call gives on a device.
func runTrial(t *testing.T, device string, call func(trial) *aten.Tensor) []float32 {
	t.Helper()
	r := trial{aten.NewScope(), device, rand.New(rand.NewPCG(1, 2))}
	defer r.Close()
	r.ForbidFallback()
	result := call(r)
	if r.Err() != nil {
		t.Fatal(r.Err())
	}
	values, err := aten.ToSlice[float32](result)
	if err != nil {
		t.Fatal(err)
	}
	return values
}

// tiled are calls whose unfolded input, or whose scores, take several tiles.
var tiled = map[string]func(trial) *aten.Tensor{
	"convolution": func(r trial) *aten.Tensor {
		return r.Conv2d(r.channelsLast(2, 6, 151, 160), r.floats(4, 3, 7, 7),
			with.Bias(r.floats(4)), with.Padding(3, 2), with.Groups(2))
	},
	"transposed convolution": func(r trial) *aten.Tensor {
		return r.ConvTranspose2d(r.floats(1, 8, 200, 190), r.floats(8, 2, 8, 7), with.Stride(2), with.Padding(5, 9))
	},
	"causal attention": func(r trial) *aten.Tensor {
		return r.ScaledDotProductAttention(r.floats(1, 2, 2600, 4), r.floats(1, 1, 2500, 4), r.floats(1, 1, 2500, 3),
			with.IsCausal(true), with.EnableGQA(true))
	},
	"masked attention": func(r trial) *aten.Tensor {
		return r.ScaledDotProductAttention(r.floats(2, 6, 900, 4), r.floats(2, 2, 1000, 4), r.floats(2, 2, 1000, 4),
			with.AttnMask(r.GtScalar(r.floats(2, 1, 900, 1000), 0)), with.EnableGQA(true))
	},
}

func TestTiledDefaultsMatchFusedKernels(t *testing.T) {
	if testing.Short() {
		t.Skip("the inputs are large")
	}
	registerUnfused(t)
	tolerance := replay.Tolerance{Relative: 2e-5, Absolute: 2e-5}
	for name, call := range tiled {
		t.Run(name, func(t *testing.T) {
			want, got := runTrial(t, "cpu", call), runTrial(t, "unfused", call)
			for i := range want {
				if !tolerance.Allows(tensor.FloatScalar(float64(got[i])), tensor.FloatScalar(float64(want[i]))) {
					t.Fatalf("element %d is %v, want %v", i, got[i], want[i])
				}
			}
		})
	}
}

// A measured device remembers the largest block that it has allocated.
type measured struct {
	unfused
	largest *int
}

func (m measured) Alloc(n int) (tensor.Block, error) {
	*m.largest = max(*m.largest, n)
	return m.unfused.Alloc(n)
}

func TestTiledDefaultsBoundTheirMemory(t *testing.T) {
	if testing.Short() {
		t.Skip("the inputs are large")
	}
	host, largest := new(cpu.Device), 0
	t.Cleanup(backend.Register("measured", func(int) (measured, error) {
		return measured{unfused{host, host, host, host}, &largest}, nil
	}))
	const limit = 12 << 20 // the smallest of the calls would take 19 MB in one piece
	for name, call := range tiled {
		if runTrial(t, "measured", call); largest > limit {
			t.Fatalf("%s allocated a block of %d bytes, want at most %d", name, largest, limit)
		}
	}
}

// A measuredRunner is like a measured device, and is offered every job.
type measuredRunner struct {
	backend.Device
	backend.Runner
}

func TestDeclinedJobsKeepTheirBroadcasts(t *testing.T) {
	host, largest := new(cpu.Device), 0
	device := measured{unfused{host, host, host, host}, &largest}
	t.Cleanup(backend.Register("measured", func(int) (measuredRunner, error) {
		return measuredRunner{device, func(job backend.Job) error { return backend.Run(device, job) }}, nil
	}))
	const rows, columns = 64, 256
	runTrial(t, "measured", func(r trial) *aten.Tensor {
		half := func(sizes ...int) *aten.Tensor {
			return r.Zeros(sizes, with.DType(aten.Float16), with.Device(r.device))
		}
		weight := r.Select(r.floats(columns, 2), 1, 0)
		return r.ToDType(r.Sum(r.LayerNorm(half(rows, columns), []int{columns}, with.Weight(weight))), aten.Float32)
	})
	if limit := rows * columns * aten.Float16.Size(); largest > limit {
		t.Errorf("a block of %d bytes was allocated, and the input has %d", largest, limit)
	}
}
