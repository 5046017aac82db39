package graph

import (
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/tensor"
)

// This file gives temporaries the layouts that their jobs are fastest on.

// putChannelsLast lays out the images that s convolves or pools, and makes, with each position's channels side by side.
func putChannelsLast(s *step) {
	for i := range 2 {
		var images [2]backend.Operand
		switch job := s.job.(type) {
		case *backend.Conv:
			images = [...]backend.Operand{job.In, job.Out}
		case *backend.Pool:
			images = [...]backend.Operand{job.In, job.Out}
		default:
			return
		}
		from := images[i]
		b := bufferOf(&from)
		if b.kind != temporary || from.Strides[1] == 1 {
			continue
		}
		// The operand may be some of the buffer's channels.
		n, d, h, w := from.Sizes[0], from.Sizes[2], from.Sizes[3], from.Sizes[4]
		channels := b.size / from.DType.Size() / (n * d * h * w)
		from.Offset, from.Sizes = 0, []int{n, channels, d, h, w}
		from.Strides = tensor.AppendStrides(nil, from.Sizes)
		to := from
		to.Strides = []int{d * h * w * channels, 1, h * w * channels, w * channels, channels}
		if channels > 1 && covers(&from) && images[i].Strides[1] == from.Strides[1] {
			relocate([]move{{from, to}})
		}
	}
}

// stackRows makes one product of a batch of them with the same right operand, if need be by reordering temporaries.
func stackRows(s *step) {
	for i := range 2 {
		job, ok := s.job.(*backend.MatMul)
		if !ok || len(job.A.Sizes) != 3 || job.A.Sizes[0] == 1 || job.B.Strides[0] != 0 {
			return
		}
		from := [...]backend.Operand{job.A, job.Out}[i]
		if to := from; bufferOf(&from).kind == temporary && covers(&from) && !from.IsContiguous() {
			to.Strides = tensor.AppendStrides(nil, to.Sizes)
			relocate([]move{{from, to}})
		}
	}
	job := backend.Clone(s.job.(*backend.MatMul))
	for _, o := range slices.DeleteFunc(allOperands(job), hasNoBlock) {
		switch {
		case len(o.Sizes) != 3:
			return
		case o == &job.B:
		case o.Sizes[1] == 1:
			o.Sizes[1], o.Strides[1] = o.Sizes[0], o.Strides[0]
		case o.Strides[0] == o.Sizes[1]*o.Strides[1]:
			o.Sizes[1] *= o.Sizes[0]
		default:
			return
		}
		o.Sizes[0] = 1
	}
	s.set(job)
}
