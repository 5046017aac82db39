package vulkan

import (
	"errors"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/aten/aten/api"
	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

func TestWeakestDevice(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds large pipelines")
	}
	d := openWith(t, func(o *api.Options) { o.MinimumLimits, o.NonCoherent, o.Disable = true, true, ^api.Features(0) })
	d.traits = 0
	for seed := range rounds(1) {
		r := newDrawer(seed)
		for _, job := range []backend.Job{r.pointwiseJob(), r.reduceJob(), r.scanJob(), r.sortJob(), r.scatterJob()} {
			agree(t, d, job, within(0, 0))
		}
	}
	if stats := d.runtime.MemoryStats(); stats.Live != 0 {
		t.Errorf("scratch memory is left: %+v", stats)
	}
	if err := d.Close(); err != nil {
		t.Error(err)
	}
}

// A planner is a device that poses as a GPU. It plans jobs, and holds their kernels to its limits, but builds none.
type planner struct {
	*Device
	t     *testing.T
	costs []int64 // of the dispatches
}

// gpus are limits of real GPUs, and some that are at the least that Vulkan allows in one way but not in another.
var gpus = map[string]struct{ invocations, shared, subgroup, subgroups uint32 }{
	"least": {128, 16384, 8, 16}, "little memory": {512, 16384, 32, 16}, "few subgroups": {1024, 32768, 16, 4},
	"NVIDIA": {1024, 49152, 32, 32}, "AMD": {1024, 65536, 64, 16}, "wide subgroups": {1024, 32768, 128, 8},
}

func newPlanner(t *testing.T, gpu string) *planner {
	var open atomic.Bool
	d := openWith(t, func(o *api.Options) {
		o.Validate, o.ValidateShaders = false, false
		o.Intercept = func(command string, _ bool) api.Fault {
			if open.Load() && command == "vkCreateShaderModule" {
				return api.FaultUnknown
			}
			return api.NoFault
		}
	})
	t.Cleanup(func() { _ = d.Close() })
	open.Store(true)

	g, info := gpus[gpu], d.info
	info.Kind, info.Features = api.Discrete, ^api.Features(0)
	info.Matrices = []api.MatrixShape{
		{M: 16, N: 16, K: 16, Input: api.ComponentFloat16, Sum: api.ComponentFloat32, Invocations: attentionGroup},
	}
	info.FlexibleMatrices = info.Matrices
	limits := &info.Limits
	limits.Invocations, limits.GroupSize[0], limits.SharedMemory = g.invocations, g.invocations, g.shared
	limits.SubgroupSize, limits.MinSubgroupSize, limits.MaxSubgroupSize = g.subgroup, g.subgroup, g.subgroup
	limits.Subgroups, limits.Groups = g.subgroups, [3]uint32{maxGroups, maxGroups, maxGroups}
	p := &planner{Device: d, t: t}
	d.tuning, d.stream = tuningFor(info, d.runtime.MaxCost()), p
	return p
}

// Dispatch expects the failure that newPlanner injects, which a kernel meets only if it is within the limits.
func (p *planner) Dispatch(job *api.Job) error {
	if err := job.Pipeline.Wait(); !errors.Is(err, api.ErrDriver) {
		return err
	}
	p.costs = append(p.costs, job.Cost)
	return p.runtime.NewSequence().Dispatch(job) // which checks the rest
}

func (p *planner) plan(job backend.Job) {
	p.t.Helper()
	if err := backend.Run(p.Device, job); err != nil && !errors.Is(err, backend.ErrDeclined) {
		p.t.Errorf("%T of %v: %v", job, operandsOf(job)[0].Sizes, err)
	}
}

// phantom returns a dense operand that has an address but no memory.
func phantom(dtype tensor.DType, sizes ...int) backend.Operand {
	memory := &block{api.Range{Address: api.Alignment, Size: int64(tensor.Numel(sizes) * dtype.Size())}}
	return backend.Operand{Block: memory, DType: dtype, Sizes: sizes, Strides: tensor.AppendStrides(nil, sizes)}
}

func phantomMatMul(dtype tensor.DType, m, n, k int) *backend.MatMul {
	return &backend.MatMul{A: phantom(dtype, 1, m, k), B: phantom(dtype, 1, k, n), Out: phantom(dtype, 1, m, n)}
}

// phantomJobs draws a job for each shader whose work group or shared memory depends on the job.
func (r drawer) phantomJobs() []backend.Job {
	size := func() int { return pick(r, 1, 1<<r.IntN(13), 1+r.IntN(4096)) }
	dtype := pick(r, tensor.Float32, tensor.Float16, tensor.BFloat16, tensor.Float64, tensor.Int64)
	float := r.float()
	rows := phantom(dtype, 1+r.IntN(300), size()*pick(r, 1, 16))
	turned := restride(rows, rows.Sizes, 1, rows.Sizes[0])
	floats := pick(r, rows, turned)
	floats.DType = pick(r, tensor.Float16, float)
	queries, keys, width := pick(r, 1, size()), size(), pick(r, 32, 64, 128, 256, 1+r.IntN(300))
	heads := func(n int) backend.Operand { return phantom(float, 1, 8, n, width) }
	return []backend.Job{
		phantomMatMul(dtype, size(), size(), size()),
		&backend.Attention{Q: heads(queries), K: heads(keys), V: heads(keys), Out: heads(queries)},
		&backend.Pointwise{
			Map: backend.Map{Program: expr.Copy(dtype, dtype), In: []backend.Operand{turned}},
			Out: []backend.Operand{rows},
		},
		&backend.Softmax{In: floats, Out: floats},
		&backend.Sort{In: rows, Values: rows, Indices: phantom(tensor.Int64, rows.Sizes...)},
	}
}

func TestKernelsStayWithinTheLimitsOfGPUs(t *testing.T) {
	for gpu := range gpus {
		t.Run(gpu, func(t *testing.T) {
			p := newPlanner(t, gpu)
			for seed := range rounds(40) {
				for _, job := range newDrawer(seed).phantomJobs() {
					p.plan(job)
				}
			}
		})
	}
}

func TestNoDispatchIsLongEnoughForAWatchdog(t *testing.T) {
	p := newPlanner(t, "NVIDIA")
	for _, job := range []*backend.MatMul{
		phantomMatMul(tensor.Float32, 16384, 16384, 16384), phantomMatMul(tensor.Float16, 16384, 16384, 32768),
		phantomMatMul(tensor.Float64, 8192, 8192, 8192), phantomMatMul(tensor.Int64, 128, 1<<18, 16384),
	} {
		p.costs = nil
		if p.plan(job); len(p.costs) < 2 || slices.Max(p.costs) > 5*p.runtime.MaxCost() {
			t.Errorf("%v %v by %v has dispatches that cost %v", job.A.DType, job.A.Sizes, job.B.Sizes, p.costs)
		}
	}

	var b expr.Builder
	x := b.Input(tensor.Float32).Load()
	for range 500 {
		x = x.Sin()
	}
	b.Store(x, tensor.Float32)
	many := []backend.Operand{phantom(tensor.Float32, p.maxItems)}
	p.costs = nil
	if p.plan(&backend.Pointwise{Map: backend.Map{Program: b.Program(), In: many}, Out: many}); len(p.costs) < 2 {
		t.Errorf("a long program has dispatches that cost %v", p.costs)
	}

	p.costs = nil
	if p.plan(phantomMatMul(tensor.Float32, 8192, 8192, 8192)); len(p.costs) != 1 {
		t.Errorf("a product that is short enough takes %d dispatches", len(p.costs))
	}
}
