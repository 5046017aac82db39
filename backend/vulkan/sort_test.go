package vulkan

import (
	"slices"
	"testing"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/internal/vulkantest"
	"github.com/aten/aten/tensor"
)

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
		dtypes := []tensor.DType{pick(r, tensor.Float16, tensor.Int8, tensor.Float32)}
		if vulkantest.Thorough() {
			dtypes = append(dtypes, tensor.Float64)
		}
		for _, dtype := range dtypes {
			sizes := []int{2, 1024<<dtype.Size() + r.IntN(999) + 1}
			agree(t, d, &backend.Sort{
				In: r.operand(dtype, sizes, dense, r.awkward(dtype)), Descending: r.IntN(2) == 0,
				Values:  r.operand(dtype, sizes, dense, r.whole),
				Indices: r.operand(tensor.Int64, sizes, dense, r.whole),
			}, nil)
		}
	})
}
