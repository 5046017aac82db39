package vulkan

import (
	"fmt"
	"math"
	"testing"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/tensor"
)

func (r drawer) attention(dtype tensor.DType, queries, keys int) *backend.Attention {
	batch, groups, members := 1+r.IntN(2), 1+r.IntN(2), pick(r, 1, 3)
	width := pick(r, 32, 64, 64, 40, 1+r.IntN(70))
	values, even := pick(r, width, width, 24), r.IntN(3) > 0
	draw := func(l layout, heads, rows, columns int) backend.Operand {
		if even {
			l = dense
		}
		return r.operand(dtype, []int{batch, heads, rows, columns}, l, r.normal)
	}
	job := &backend.Attention{
		Q: draw(r.inputLayout(), groups*members, queries, width), K: draw(r.inputLayout(), groups, keys, width),
		V: draw(r.inputLayout(), groups, keys, values), Out: draw(r.outputLayout(), groups*members, queries, values),
		Causal: queries > 1 && r.IntN(3) == 0, Scale: 0.2,
	}
	sizes := []int{batch, groups * members, queries, keys}
	switch r.IntN(3) {
	case 1:
		seen := func() tensor.Scalar { return tensor.IntScalar(r.Int64N(3)) }
		job.Mask = r.operand(tensor.Bool, sizes, broadcast, seen)
	case 2:
		job.Mask = r.operand(pick(r, dtype, tensor.Float32), sizes, r.inputLayout(), func() tensor.Scalar {
			return pick(r, r.normal(), r.normal(), tensor.FloatScalar(math.Inf(-1)))
		})
	}
	return job
}

func TestAttention(t *testing.T) {
	for seed := range rounds(6) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := newDrawer(seed)
			dtype := []tensor.DType{tensor.Float32, tensor.Float16, tensor.BFloat16}[seed%3]
			queries, keys := pick(r, 128, 3+r.IntN(150)), pick(r, 128, 1+r.IntN(200), 512+r.IntN(200))
			if seed%2 == 1 {
				queries, keys = pick(r, 1, 1, 2), pick(r, 1024, 1024, 1+r.IntN(300))
			}
			d := variedDevice(t, seed/2+2)
			d.small *= seed / 4 % 2
			near := []float64{1e-5, 1e-3, 8e-3}[seed%3] // the last two are a unit in the last place
			agree(t, d, r.attention(dtype, queries, keys), within(near, near))
		})
	}
}
