package vulkan

import (
	"errors"
	"fmt"
	"testing"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu"
	"github.com/aten/aten/tensor"
)

// image draws an operand [N, C, D, H, W] that is often channels-last.
func (r drawer) image(channelsLast bool, draw func(sizes []int, l layout) backend.Operand, s ...int) backend.Operand {
	if !channelsLast {
		return draw(s, r.outputLayout())
	}
	return toChannelsFirst(draw([]int{s[0], s[2], s[3], s[4], s[1]}, dense))
}

func toChannelsFirst(o backend.Operand) backend.Operand {
	if !o.Present() {
		return o
	}
	turn := func(s []int) []int { return []int{s[0], s[4], s[1], s[2], s[3]} }
	return restride(o, turn(o.Sizes), turn(o.Strides)...)
}

func (r drawer) conv(dtype tensor.DType) *backend.Conv {
	job := &backend.Conv{Groups: pick(r, 1, 1, 1, 3, 16)}
	channels, columns := pick(r, 3, 8, 16), pick(r, 7, 24, 40)
	if job.Groups > 3 {
		channels, columns = pick(r, 1, 1, 1, 2), pick(r, 1, 1, 1, 3)
	}
	n, pointwise, last := 1+r.IntN(3), r.IntN(4) == 0, r.IntN(2) == 0
	in, weight := []int{n, job.Groups * channels, 1, 1, 1}, []int{job.Groups * columns, channels, 1, 1, 1}
	out := []int{n, weight[0], 1, 1, 1}
	for dim := range 3 {
		job.Stride[dim], job.Dilation[dim] = 1, 1
		if dim == 0 && r.IntN(4) > 0 {
			continue
		}
		job.Stride[dim], out[2+dim] = pick(r, 1, 1, 2), 1+r.IntN(2+8*dim)
		if !pointwise {
			weight[2+dim], job.Padding[dim], job.Dilation[dim] = 1+r.IntN(3), pick(r, 0, 1, 1, 2, -1), pick(r, 1, 1, 2)
		}
		in[2+dim] = max((out[2+dim]-1)*job.Stride[dim]+(weight[2+dim]-1)*job.Dilation[dim]+1-2*job.Padding[dim], 1)
	}
	input := func(sizes []int, l layout) backend.Operand { return r.operand(dtype, sizes, l, r.whole) }
	job.In, job.Weight = r.image(last, input, in...), r.image(r.IntN(3) == 0, input, weight...)
	job.Out = r.image(last, func(sizes []int, l layout) (o backend.Operand) {
		o, job.Epilogue = r.result(dtype, sizes, l)
		return o
	}, out...)
	for i := range job.Epilogue.In {
		if last {
			job.Epilogue.In[i] = toChannelsFirst(job.Epilogue.In[i])
		}
	}
	return job
}

func TestConv(t *testing.T) {
	for seed := range rounds(8) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := newDrawer(seed)
			agree(t, variedMatrixDevice(t, seed), r.conv(r.productDType()), nil)
		})
	}
}

func TestPack(t *testing.T) {
	for seed := range rounds(4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r, d := newDrawer(seed), testDevice(t)
			dtype := pick(r, tensor.Float32, tensor.Float16)
			var host backend.Job = r.conv(dtype)
			if seed%2 == 1 {
				job := r.matMul(dtype, []int{2}, 1+r.IntN(70), 71, 45)
				job.B.Strides[0], host = 0, job
			}
			m := newMirror(t, d)
			defer m.free()
			job := m.job(host)
			memory, err := d.Pack(job)
			if errors.Is(err, backend.ErrDeclined) {
				t.Skip("the weights are as good as packed")
			} else if err != nil {
				t.Fatal(err)
			}
			defer d.Free(memory)

			// The weights are wiped, so the result must come from the packed form, and Unpack must bring them back.
			withPacked := backend.Clone(job)
			weight, zero := operandsOf(withPacked)[1], r.operand(dtype, []int{1}, dense, r.normal)
			noise := m.job(&backend.Scan{In: zero}).(*backend.Scan).In
			noise = restride(noise, weight.Sizes, make([]int, len(weight.Sizes))...)
			wipe := d.copyOperand(weight, &noise)
			weight.Block, weight.Packed = memory, true
			err = errors.Join(wipe, backend.Run(d, withPacked), d.Unpack(job, memory))
			if err := errors.Join(err, backend.Run(new(cpu.Device), host)); err != nil {
				t.Fatal(err)
			}
			m.compare(host, nil)
		})
	}
}
