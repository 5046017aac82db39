package graph

import (
	"github.com/aten/aten/backend"
	"github.com/aten/aten/tensor"
)

// paced returns how many of the tasks the device should get before a run has a chance to stop.
func paced(device backend.Device, tasks []task) int {
	if pacer, ok := device.(backend.Pacer); ok {
		left := pacer.Pace()
		for i, t := range tasks {
			if left -= work(t.job); left <= 0 {
				return i + 1
			}
		}
	}
	return len(tasks)
}

// work estimates the cost of a job in the units of [backend.Pacer].
func work(job backend.Job) int {
	read, written := operandsOf(job)
	bytes, terms := 0, 0 // of each element of the result
	for _, o := range append(read, written...) {
		bytes += min(tensor.Numel(o.Sizes), tensor.Span(o.Sizes, o.Strides)) * o.DType.Size()
	}
	switch job := job.(type) {
	case *backend.MatMul:
		terms = columnsOf(&job.A)
	case *backend.Conv:
		terms = tensor.Numel(job.Weight.Sizes[1:])
	case *backend.Attention:
		terms = 2 * job.K.Sizes[2]
	}
	return bytes + tensor.Numel(written[0].Sizes)*terms/16
}
