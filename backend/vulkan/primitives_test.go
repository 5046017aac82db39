package vulkan

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/aten/aten/api"
	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

// forSeeds runs a random test for each of a number of seeds.
func forSeeds(t *testing.T, usual int, test func(t *testing.T, d *Device, r drawer)) {
	for seed := range rounds(usual) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			test(t, variedDevice(t, seed), newDrawer(seed))
		})
	}
}

func (r drawer) dtype() tensor.DType {
	return pick(r, pick(r, tensor.DTypes()...), tensor.Float32, tensor.Int64)
}
func (r drawer) count() int { return pick(r, 1+r.IntN(300), 5000+r.IntN(20000), 40000+r.IntN(60000)) }

// pointwiseJob draws a job that adds inputs of mixed dtypes, their position and a scalar.
func (r drawer) pointwiseJob() *backend.Pointwise {
	sizes, dtype := r.sizes(pick(r, 1, 2, 2, 3, 4, 12), r.count()), r.dtype()
	job := new(backend.Pointwise)
	job.Params = []tensor.Scalar{r.whole()}
	var b expr.Builder
	sum := b.Param(tensor.Int32)
	for range r.IntN(4) {
		in := r.operand(pick(r, dtype, dtype, r.dtype()), sizes, r.inputLayout(), r.whole)
		job.In, sum = append(job.In, in), sum.Add(sum).Add(b.Input(in.DType).Load().Cast(tensor.Int32))
	}
	if r.IntN(4) == 0 {
		in := backend.Operand{Offset: 1 << 40, Sizes: sizes}
		for range sizes {
			in.Strides = append(in.Strides, pick(r, 1, -3, 0, 1<<33+1))
		}
		position := b.Input(0).Load()
		job.In, sum = append(job.In, in), sum.Add(position.Rem(position.Const(97)).Cast(tensor.Int32))
	}
	for range pick(r, 1, 1, 2) {
		job.Out = append(job.Out, r.operand(dtype, sizes, pick(r, dense, r.outputLayout()), r.whole))
		b.Store(sum, dtype)
	}
	job.Program = b.Program()
	return job
}

func TestPointwise(t *testing.T) {
	forSeeds(t, 16, func(t *testing.T, d *Device, r drawer) { interpreted(t, d, r.pointwiseJob(), nil) })
}

func TestTransposedCopy(t *testing.T) {
	forSeeds(t, 8, func(t *testing.T, d *Device, r drawer) {
		dtype := pick(r, tensor.Uint8, tensor.Float16, tensor.Float32, tensor.Float64)
		batch, rows, columns := 1+r.IntN(3), pick(r, 3, 49, 64, 128, 301), pick(r, 9, 64, 1000, 1032)
		in := r.operand(dtype, []int{batch, columns, rows}, dense, r.awkward(dtype))
		in.Sizes, in.Strides = []int{batch, rows, columns}, []int{rows * columns, 1, rows}
		agree(t, d, &backend.Pointwise{
			Map: backend.Map{Program: expr.Copy(dtype, dtype), In: []backend.Operand{in}},
			Out: []backend.Operand{r.operand(dtype, in.Sizes, dense, r.whole)},
		}, nil)
	})
}

func TestGatherAndCheck(t *testing.T) {
	forSeeds(t, 6, func(t *testing.T, d *Device, r drawer) {
		const window = 500
		dtype, sizes, limit := r.dtype(), []int{r.count()/7 + 1, 7}, pick(r, window/2, math.MaxInt64)
		table := r.operand(dtype, []int{window}, dense, r.awkward(dtype))
		table.Sizes, table.Strides, table.Window = sizes, []int{0, 1}, window
		offsets := r.operand(tensor.Int64, sizes, r.inputLayout(), func() tensor.Scalar {
			return tensor.IntScalar(pick(r, int64(r.IntN(window+20)-10), int64(r.IntN(window)), 1<<62, math.MinInt64))
		})
		var b expr.Builder
		source, offset := b.Input(dtype), b.Input(tensor.Int64).Load()
		b.Store(source.Gather(offset.Check(offset.Lt(b.Param(tensor.Int64)), expr.ErrIndex)), dtype)
		agree(t, d, &backend.Pointwise{
			Map: backend.Map{
				Program: b.Program(), In: []backend.Operand{table, offsets},
				Params: []tensor.Scalar{tensor.IntScalar(int64(limit))},
			},
			Out: []backend.Operand{r.operand(dtype, sizes, dense, r.whole)},
		}, nil)
	})
}

// valuesFor draws values that a combiner merges to the same result in any order.
func (r drawer) valuesFor(op backend.Combiner, dtype tensor.DType) func() tensor.Scalar {
	return func() tensor.Scalar {
		switch {
		case op == backend.Prod:
			return tensor.IntScalar(pick[int64](r, 1, -1))
		case op == backend.Sum:
			return r.whole()
		case dtype.IsFloat() && r.IntN(20000) == 0:
			return tensor.FloatScalar(math.NaN())
		}
		return tensor.IntScalar(int64(r.IntN(2000) - 1000))
	}
}

func (r drawer) combiner() backend.Combiner {
	return pick(r, backend.Sum, backend.Sum, backend.Prod, backend.Max, backend.Min)
}

func (r drawer) reduceJob() *backend.Reduce {
	dtype, sizes := r.dtype(), r.sizes(pick(r, 2, 2, 3, 4, 12), r.count())
	job := &backend.Reduce{Op: r.combiner(), Kept: 1 + r.IntN(len(sizes)-1)}
	if r.IntN(5) == 0 {
		sizes, job.Kept = append([]int{1}, sizes...), 1
	}
	job.Program = expr.Copy(dtype, dtype)
	job.In = []backend.Operand{r.operand(dtype, sizes, r.inputLayout(), r.valuesFor(job.Op, dtype))}
	job.Out = r.operand(pick(r, dtype, dtype.Wide()), sizes[:job.Kept], r.outputLayout(), r.whole)
	if job.Op == backend.Sum && dtype.IsFloat() {
		job.Divisor = pick(r, 0.0, 4)
	}
	if job.Op >= backend.Max && r.IntN(3) > 0 {
		job.Indices = r.operand(tensor.Int64, job.Out.Sizes, r.outputLayout(), r.whole)
	}
	return job
}

func TestReduce(t *testing.T) {
	forSeeds(t, 8, func(t *testing.T, d *Device, r drawer) { agree(t, d, r.reduceJob(), within(0, 0)) })
}

// The sum is longer than any loop of lavapipe's, and than float32 can add up term by term.
func TestLongSumIsAccurate(t *testing.T) {
	r, sizes := newDrawer(0), []int{1, 1 << 21}
	in := r.operand(tensor.Float32, []int{1, 1}, dense, func() tensor.Scalar { return tensor.FloatScalar(0.1) })
	in.Sizes, in.Strides = sizes, []int{0, 0}
	agree(t, testDevice(t), &backend.Reduce{
		Map:  backend.Map{Program: expr.Copy(tensor.Float32, tensor.Float32), In: []backend.Operand{in}},
		Kept: 1, Out: r.operand(tensor.Float32, sizes[:1], dense, r.whole),
	}, within(5e-7, 0))
}

// rowSizes draws sizes with few long rows, many short ones, or neither.
func (r drawer) rowSizes() []int {
	return pick(r, []int{1, r.count()}, []int{1 + r.count()/5, 5}, r.sizes(2, r.count()), r.sizes(4, r.count()))
}

func (r drawer) scanJob() *backend.Scan {
	op, dtype, sizes := r.combiner(), r.dtype(), r.rowSizes()
	return &backend.Scan{
		Op: op, In: r.operand(dtype, sizes, pick(r, dense, r.inputLayout()), r.valuesFor(op, dtype)),
		Out: r.operand(dtype, sizes, pick(r, dense, r.outputLayout()), r.whole),
	}
}

func TestScan(t *testing.T) {
	forSeeds(t, 8, func(t *testing.T, d *Device, r drawer) { agree(t, d, r.scanJob(), within(0, 0)) })
}

func (r drawer) sortJob() *backend.Sort {
	dtype, sizes := r.dtype(), r.rowSizes()
	kept, last := slices.Clone(sizes), len(sizes)-1
	kept[last] = pick(r, sizes[last], sizes[last], 1+r.IntN(sizes[last]), min(sizes[last], 5))
	return &backend.Sort{
		In: r.operand(dtype, sizes, r.inputLayout(), r.awkward(dtype)), Descending: r.IntN(2) == 0,
		Values:  r.operand(dtype, kept, r.outputLayout(), r.whole),
		Indices: r.operand(tensor.Int64, kept, r.outputLayout(), r.whole),
	}
}

func TestSort(t *testing.T) {
	forSeeds(t, 5, func(t *testing.T, d *Device, r drawer) { agree(t, d, r.sortJob(), nil) })
}

// scatterJob draws a job that scatters each of some rows into a row of its own.
func (r drawer) scatterJob() *backend.Scatter {
	job := &backend.Scatter{Op: pick(r, r.combiner(), r.combiner(), backend.Replace)}
	dtype, sizes := r.dtype().Wide(), r.sizes(3, r.count())
	rows, targets := r.IntN(3), pick(r, 1, 3, 1000)
	if r.IntN(3) == 0 { // many rows, as of an embedding
		sizes = []int{3, 1 + r.IntN(30), 5}
		sizes[rows] = 257 + r.IntN(100)
	}
	job.In = r.operand(dtype, sizes, r.inputLayout(), r.valuesFor(job.Op, dtype))
	job.Offsets = r.operand(tensor.Int64, sizes, r.inputLayout(), func() tensor.Scalar {
		return tensor.IntScalar(pick(r, int64(r.IntN(targets)), int64(r.IntN(targets)), -1, math.MaxInt64))
	})
	job.Offsets.Strides[rows] *= r.IntN(2)
	job.Out = r.operand(dtype, []int{sizes[rows] * targets}, dense, r.valuesFor(job.Op, dtype))
	job.Out.Sizes, job.Out.Strides, job.Out.Window = sizes, make([]int, 3), sizes[rows]*targets
	job.Out.Strides[rows], job.Distinct = targets, uint64(min(r.IntN(4), 1))<<rows
	return job
}

func TestScatter(t *testing.T) {
	forSeeds(t, 6, func(t *testing.T, d *Device, r drawer) { agree(t, d, r.scatterJob(), within(0, 0)) })
}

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

func TestLastWriteToARowWins(t *testing.T) {
	forSeeds(t, 2, func(t *testing.T, d *Device, r drawer) {
		d.busy, d.maxSteps = 1, 32
		dtype, sizes, targets := r.dtype(), []int{5, 1000 + r.IntN(3000)}, pick(r, 7, 3000, 50000)
		out := r.operand(dtype, []int{sizes[0] * targets}, dense, r.whole)
		out.Sizes, out.Strides, out.Window = sizes, []int{targets, 0}, sizes[0]*targets
		agree(t, d, &backend.Scatter{
			Op: backend.Replace, In: r.operand(dtype, sizes, dense, r.awkward(dtype)), Out: out, Distinct: 1,
			Offsets: r.operand(tensor.Int64, sizes, dense, func() tensor.Scalar {
				return tensor.IntScalar(int64(r.IntN(targets+1) - 1))
			}),
		}, nil)
	})
}

func TestIntegerSumsCarry(t *testing.T) {
	forSeeds(t, 2, func(t *testing.T, d *Device, r drawer) {
		for _, dtype := range []tensor.DType{tensor.Int32, tensor.Int64} {
			sizes, targets := []int{3, 6000 + r.IntN(3000)}, pick(r, 7, 3000)
			out := r.operand(dtype, []int{sizes[0] * targets}, dense, r.whole)
			out.Sizes, out.Strides, out.Window = sizes, []int{targets, 0}, sizes[0]*targets
			agree(t, d, &backend.Scatter{
				Op: backend.Sum, Out: out, Distinct: 1,
				In: r.operand(dtype, sizes, dense, func() tensor.Scalar { return tensor.IntScalar(r.Int64()).To(dtype) }),
				Offsets: r.operand(tensor.Int64, sizes, dense, func() tensor.Scalar {
					return tensor.IntScalar(int64(r.IntN(targets+1) - 1))
				}),
			}, nil)
		}
	})
}

func TestSelect(t *testing.T) {
	forSeeds(t, 6, func(t *testing.T, d *Device, r drawer) {
		d.maxSteps = 32
		dtype, n := r.dtype(), 600+r.IntN(3000)
		sizes, kept := []int{3, n}, []int{3, n/2 + r.IntN(n/2)}
		job := &backend.Sort{
			In: r.operand(dtype, sizes, r.inputLayout(), r.awkward(dtype)), Descending: r.IntN(2) == 0,
			Values: r.operand(dtype, kept, dense, r.whole), Indices: r.operand(tensor.Int64, kept, dense, r.whole),
			Skip: kept[1] - 1,
		}
		// All results of a row share one element, where the CPU stores the last one last.
		job.Values.Strides[1], job.Indices.Strides[1] = 0, 0
		agree(t, d, job, nil)
	})
}

func TestLongSort(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds large pipelines")
	}
	forSeeds(t, 1, func(t *testing.T, d *Device, r drawer) {
		d.busy = 1
		for _, dtype := range []tensor.DType{pick(r, tensor.Float16, tensor.Int8, tensor.Float32), tensor.Float64} {
			sizes := []int{2, 1024<<dtype.Size() + r.IntN(999) + 1}
			agree(t, d, &backend.Sort{
				In: r.operand(dtype, sizes, dense, r.awkward(dtype)), Descending: r.IntN(2) == 0,
				Values: r.operand(dtype, sizes, dense, r.whole), Indices: r.operand(tensor.Int64, sizes, dense, r.whole),
			}, nil)
		}
	})
}
