package vulkan

import (
	"math"

	"github.com/aten/aten/api"
	"github.com/aten/aten/backend"
	"github.com/aten/aten/tensor"
)

const (
	channelDim = 1
	spatialDim = 2 // the first
)

var poolModules = precisionsOf("pool")

// The views of pool.comp.
const (
	poolOut = iota
	poolIndices
	poolIn
)

// Pool implements [backend.Pooler]. It leaves to shared code the windows that are large enough to be worth sharing
// among invocations, and images past 32-bit offsets.
func (d *Device) Pool(job *backend.Pool) error {
	in, taps := &job.In, job.Kernel[0]*job.Kernel[1]*job.Kernel[2]
	reach := max(tensor.Span(in.Sizes[spatialDim:], in.Strides[spatialDim:]), tensor.Numel(in.Sizes[spatialDim:]))
	for i := range job.Kernel {
		reach = max(reach, job.Kernel[i]*job.Dilation[i], job.Stride[i], job.Padding[i], -job.Padding[i])
	}
	const manyTaps = 64
	outputs := tensor.Numel(job.Out.Sizes)
	tooFar := max(reach, job.Divisor, -job.Divisor) > math.MaxInt32/4
	worthSharing := taps > 4*d.maxSteps || taps > manyTaps && outputs < d.busy/8 && outputs*taps > d.small
	if !d.computes(in.DType) || job.Out.DType != in.DType || tooFar || worthSharing {
		return backend.ErrDeclined
	}

	s := newSpace(job.Out.Sizes)
	defer s.free()
	s.deal(0, 0, len(s.sizes))
	s.add(&job.Out, true)
	s.add(&job.Indices, true)
	s.add(in, false)
	s.views[poolIn].strides = in.Strides[:spatialDim]
	var corners [3][5]int
	for i := range corners {
		corners[i][spatialDim+i] = job.Stride[i]
		s.views = append(s.views, view{address: uint64(-job.Padding[i]), size: 1, strides: corners[i][:]})
	}
	s.follow(0, &s.views[poolOut])
	return s.pieces(0, d.maxItems/ceilDiv(taps, 4), func(int) error { return d.pool(s, job, taps) })
}

// poolLanes returns how many channels an invocation can take at once.
func (d *Device) poolLanes(s *space, in *backend.Operand) int {
	lanes := min(packetBytes/in.DType.Size(), 8)
	whole := s.axes[0][0] == channelDim && s.sizes[channelDim]%lanes == 0 && s.total() > d.small &&
		s.accessFor(&s.views[poolOut], 0, lanes) == packed && s.accessFor(&s.views[poolIn], 0, lanes) == packed
	for dim := spatialDim; dim < len(in.Sizes); dim++ {
		whole = whole && (in.Sizes[dim] == 1 || in.Strides[dim]%lanes == 0)
	}
	if !whole {
		return 1
	}
	return lanes
}

func (d *Device) pool(s *space, job *backend.Pool, taps int) error {
	in, op := &job.In, backend.Sum
	if job.Max {
		op = backend.Max
	}
	lanes, unroll := d.poolLanes(s, in), flag(taps <= d.unrolled && s.total() > d.small)
	l := d.launchOver(s)
	l.job.Cost = int64(s.total() * (taps + 1) * in.DType.Size())
	l.specialize(lanes, int(op), int(in.DType.Wide()), int(in.DType), flag(job.Indices.Present()))
	for i, n := range job.Kernel {
		l.specialize(n * unroll)
		l.extra(in.Sizes[spatialDim+i], in.Strides[spatialDim+i])
	}
	for i, n := range job.Kernel {
		l.extra(n, job.Dilation[i])
	}
	for i, padding := range job.Padding {
		padding *= flag(job.CountPadding)
		l.extra(-padding, in.Sizes[spatialDim+i]+2*padding)
	}
	l.extra(job.Divisor, 0)
	groups := api.Grid(int64(ceilDiv(s.total(), lanes*d.group)))
	return l.run(poolModules.pick(in.DType == tensor.Float64), groups)
}
