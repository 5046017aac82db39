package matrix

import "slices"

// An axis is one direction in which a window slides: through the batch, or along a spatial dimension.
type axis struct {
	dim                               int // of the input and the output
	size, count                       int // positions in the input and in the output
	kernel, stride, padding, dilation int
	cut                               cut // of the output's positions, into boxes

	// The kernel reads slots, which are the input's positions or those of a copy. A copy has one run of
	// slots with every position that a box spans or, if that would waste too many, a run for each tap.
	sparse        bool
	runs, length  int
	slot          int // bytes between slots
	byOutput, tap int // bytes between the slots of adjacent outputs, and of adjacent taps
}

// spanned returns how many positions of the input lie under n outputs, from the first tap to the last.
func (a *axis) spanned(n int) int { return (n-1)*a.stride + (a.kernel-1)*a.dilation + 1 }

// inside reports whether every tap falls in the input.
func (a *axis) inside() bool { return a.padding <= 0 && a.spanned(a.count)-a.padding <= a.size }

// start returns the position in the input of an output's first tap.
func (a *axis) start(output int) int { return output*a.stride - a.padding }

// layOut arranges the slots for a given stride between them, and returns the bytes that they take in a copy.
func (a *axis) layOut(slot int, copied bool) int {
	n := a.cut.longest()
	a.slot, a.runs, a.length, a.byOutput, a.tap = slot, 1, a.spanned(n), a.stride*slot, a.dilation*slot
	if a.sparse = a.sparse && copied; a.sparse {
		a.runs, a.length, a.byOutput, a.tap = a.kernel, n, slot, n*slot
	}
	return a.runs * a.length * slot
}

// run describes a run of a copy for the n outputs from one on: slot i of its length holds position first + i*step.
func (a *axis) run(index, output, n int) (first, step, length int) {
	if a.sparse {
		return a.start(output) + index*a.dilation, a.stride, n
	}
	return a.start(output), 1, a.spanned(n)
}

// within returns the range of i, from 0 to n, for which first + i*step lies from low up to high.
func within(first, step, n, low, high int) (from, to int) {
	if first < low {
		from = min(ceilDiv(low-first, step), n)
	}
	if to = n; first >= high {
		to = 0
	} else if first+(n-1)*step >= high {
		to = ceilDiv(high-first, step)
	}
	return from, max(from, to)
}

// tapsWithin returns the range of an output's taps that lie within margin of the input.
func (a *axis) tapsWithin(output, margin int) (from, to int) {
	return within(a.start(output), a.dilation, a.kernel, -margin, a.size+margin)
}

// spread replaces each offset by n of them, a step apart.
func spread(offsets []int, n, step int) []int {
	old := len(offsets)
	offsets = slices.Grow(offsets, old*(n-1))[:old*n]
	for i := old - 1; i >= 0; i-- {
		offset, run := offsets[i], offsets[i*n:][:n]
		for j := range run {
			run[j] = offset + j*step
		}
	}
	return offsets
}
