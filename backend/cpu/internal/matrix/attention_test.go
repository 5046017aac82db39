package matrix

import (
	"math"
	"slices"
	"testing"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/tensor"
)

func plainAttention(job *backend.Attention) []float64 {
	q, k, v, mask := valuesOf(&job.Q), valuesOf(&job.K), valuesOf(&job.V), []float64(nil)
	if job.Mask.Present() {
		mask = valuesOf(&job.Mask)
	}
	queries, depth, keys, width := job.Q.Sizes[2], job.Q.Sizes[3], job.V.Sizes[2], job.V.Sizes[3]
	out, scores := make([]float64, tensor.Numel(job.Out.Sizes)), make([]float64, keys)
	for row := range len(out) / width {
		first := row / queries / (job.Q.Sizes[1] / job.K.Sizes[1]) * keys
		for s := range scores {
			scores[s] = 0
			for e := range depth {
				scores[s] += job.Scale * q[row*depth+e] * k[(first+s)*depth+e]
			}
			switch {
			case job.Causal && s > row%queries, job.Mask.DType == tensor.Bool && mask[row*keys+s] == 0:
				scores[s] = math.Inf(-1)
			case job.Mask.DType.IsFloat():
				scores[s] += mask[row*keys+s]
			}
		}
		peak, sum := slices.Max(scores), 0.0
		if math.IsInf(peak, -1) {
			continue
		}
		for s := range scores {
			scores[s] = math.Exp(scores[s] - peak)
			sum += scores[s]
		}
		for s, weight := range scores {
			for f := range width {
				out[row*width+f] += weight / sum * v[(first+s)*width+f]
			}
		}
	}
	return out
}

func TestAttention(t *testing.T) {
	tolerances := map[tensor.DType]float64{
		tensor.Float64: 1e-13, tensor.Float32: 5e-6, tensor.Float16: 0x1p-9, tensor.BFloat16: 0x1p-6,
	}
	trials(t, 200, func(t trial) {
		var batch, groups, heads, queries, keys, depth, width int
		for cost := math.MaxInt; cost > 100_000; {
			batch, groups = oneOf(t, 1, 2), oneOf(t, 1, 2)
			queries, keys = oneOf(t, 1, t.size(700), t.size(700)), t.size(1500)
			heads, depth, width = groups*oneOf(t, 1, 1, 3, 8), t.size(oneOf(t, 100, 100, 3*maxDepth)), t.size(100)
			cost = batch * heads * (queries*keys*(16+depth+width)/16 + (queries+keys)*(depth+width))
		}
		dtype := t.floatType()
		order := func() []int { return oneOf(t, nil, []int{0, 2, 1, 3}) }
		job := backend.Attention{
			Q:      t.input(dtype, []int{batch, heads, queries, depth}, order()),
			K:      t.input(dtype, []int{batch, groups, keys, depth}, order()),
			V:      t.input(dtype, []int{batch, groups, keys, width}, order()),
			Out:    t.blank(dtype, []int{batch, heads, queries, width}, order()),
			Causal: t.oneIn(3), Scale: oneOf(t, 0.0625, -1),
		}
		if t.oneIn(2) {
			job.Mask = t.input(oneOf(t, tensor.Bool, dtype, t.floatType()), []int{batch, heads, queries, keys}, nil,
				t.someOf(4, 3)...)
			if job.Mask.DType.IsFloat() {
				fill(&job.Mask, func() float64 { return oneOf(t, 0, 1, math.Inf(-1)) })
			} else if used, i := t.IntN(keys), -1; t.oneIn(2) {
				fill(&job.Mask, func() float64 { i++; return float64(max(used-i%keys, 0)) })
			}
		}
		t.Logf("Q %v, V %v, causal %v, mask %v%v",
			job.Q.Sizes, job.V.Sizes, job.Causal, job.Mask.DType, job.Mask.Strides)
		want := plainAttention(&job)
		t.onEverySet(func() {
			succeed(t, Attention(&job, 0))
			t.expect(&job.Out, want, tolerances[dtype])
		})
	})
}

func TestCausalAttentionOverManyBlocks(t *testing.T) {
	trials(t, 2, func(t trial) {
		sizes := []int{1, 1, 2*maxDepth + t.IntN(100), 2}
		operand := func() backend.Operand { return t.input(tensor.Float32, sizes, nil) }
		job := backend.Attention{
			Q: operand(), K: operand(), V: operand(), Out: t.blank(tensor.Float32, sizes, nil), Causal: true, Scale: 1,
		}
		want := plainAttention(&job)
		t.onEverySet(func() {
			succeed(t, Attention(&job, 0))
			t.expect(&job.Out, want, 5e-6)
		})
	})
}
