package graph

import (
	"runtime"
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/tensor"
)

// This file has a host take a large batch of images through a series of steps a few images at a time. What
// one step makes is then still in the cache for the next, and the arena holds only those few.

// cachePerProcessor is how many bytes the operands of a step may have for each processor.
const cachePerProcessor = 4 << 20

// cacheOf returns how many bytes the operands of a step should stay under, or 0 for a device that prefers large jobs.
func cacheOf(device backend.Device) int {
	if _, onHost := device.(backend.Threader); onHost {
		return cachePerProcessor * runtime.NumCPU()
	}
	return 0
}

// splitBatches replaces each series of steps that overflows the cache with a series for each part of its batch.
func (t *trace) splitBatches(cache int) {
	var steps []*step
	for rest := t.steps; len(rest) > 0; {
		images := imagesOf(rest[0])
		n, peak := seriesLength(rest, images, cache)
		if n < 2 || images*peak <= cache {
			n = max(n, 1)
			steps = append(steps, rest[:n]...)
		} else {
			steps = appendParts(steps, rest[:n], images, min((images*peak-1)/cache+1, images))
		}
		rest = rest[n:]
	}
	for i, s := range steps {
		s.at = i
	}
	t.steps = steps
}

// imagesOf returns the batch size of a convolution or a pooling, and 1 for any other step.
func imagesOf(s *step) int {
	switch s.job.(type) {
	case *backend.Conv, *backend.Pool:
		return s.written[0].Sizes[0]
	}
	return 1
}

// seriesLength returns how many of the steps are worth splitting alike, and the most bytes that one has for an image.
func seriesLength(steps []*step, images, cache int) (n, peak int) {
	// A series ends before a step whose parts would be too small to keep the
	// processors busy, or to pay for reading its weights once more.
	const ofCache, ofPeak, byWeights = 4, 8, 4
	for ; n < len(steps) && images > 1; n++ {
		bytes, weights := bytesPerImage(steps[n], images), 0
		if w := weightOf(steps[n].job); w != nil {
			_, weights = w.Extent()
		}
		if images*bytes <= max(cache/ofCache, weights*byWeights) || bytes < peak/ofPeak {
			break
		}
		peak = max(peak, bytes)
	}
	return n, peak
}

// bytesPerImage returns how much s reads and writes for each image, or 0 if its parts could not run in any order.
func bytesPerImage(s *step, images int) (bytes int) {
	if _, pointwise := s.job.(*backend.Pointwise); imagesOf(s) != images && !pointwise {
		return 0
	}
	for o := range s.operands {
		b := bufferOf(o)
		if o == weightOf(s.job) {
			if len(b.writers) > 0 {
				return 0
			}
			continue
		}
		if o.Window > 0 || o.Sizes[0]%images != 0 {
			return 0
		}
		// Whatever the run writes must have an equal share of its buffer for each image.
		first := partOf(*o, images, 0, 1)
		offset, n := first.Extent()
		share := first.Sizes[0] * first.Strides[0] * o.DType.Size()
		if len(b.writers) > 0 && (share*images != b.size || offset+n > share) {
			return 0
		}
		bytes += min(n, tensor.Numel(first.Sizes)*o.DType.Size())
	}
	return bytes
}

// partOf returns the elements of o for the images from one up to another.
func partOf(o backend.Operand, images, from, to int) backend.Operand {
	rows := o.Sizes[0] / images
	o.Offset += from * rows * o.Strides[0]
	o.Sizes = append([]int{(to - from) * rows}, o.Sizes[1:]...)
	return o
}

// appendParts appends the steps of a series for each part of its batch in turn, and drops the series.
func appendParts(steps, series []*step, images, parts int) []*step {
	inner := map[*buffer]bool{}
	for _, s := range series {
		outside := func(user *step) bool { return user.at < series[0].at || user.at > series[len(series)-1].at }
		for _, o := range s.written {
			b := bufferOf(o)
			inner[b] = b.kind == temporary && !b.isCrowded() &&
				!slices.ContainsFunc(b.readers, outside) && !slices.ContainsFunc(b.writers, outside)
		}
	}
	for part := range parts {
		from, to := part*images/parts, (part+1)*images/parts
		own := map[*buffer]*buffer{} // in the place of the inner buffers
		for _, s := range series {
			job := backend.ShallowClone(s.job)
			for _, o := range allOperands(job) {
				switch b := bufferOf(o); {
				case o.Sizes == nil || o == weightOf(job):
				case inner[b]:
					if own[b] == nil {
						own[b] = &buffer{size: b.size / images * (to - from)}
					}
					*o = partOf(*o, images, 0, to-from)
					o.Block = own[b]
				default:
					*o = partOf(*o, images, from, to)
				}
			}
			copied := &step{at: s.at, node: s.node, op: s.op}
			copied.set(job)
			steps = append(steps, copied)
		}
	}
	for _, s := range series {
		s.set(nil)
	}
	return steps
}
