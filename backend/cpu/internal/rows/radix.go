package rows

import (
	"math/bits"
	"slices"
)

const (
	// minRadix is the length below which comparisons sort faster than counting does.
	minRadix = 48
	// One pass of the radix sort orders by minDigit to maxDigit bits.
	minDigit, maxDigit = 7, 11
)

// rank returns the positions of keys in their order, equal ones in the order that they have.
func (w *workspace) rank(keys []int64) []uint64 {
	order := elements[uint64](&w.buffers[orderBuffer], len(keys))
	for i := range order {
		order[i] = uint64(i)
	}
	w.refine(order, keys)
	return order
}

// refine puts ascending positions in the order of their keys.
//
// Above each position it puts the highest bits in which the keys differ, and sorts those words.
// Two digits of them tell most keys apart, and each run of the others is then refined in turn.
func (w *workspace) refine(order []uint64, keys []int64) {
	first := keys[order[0]]
	least, greatest, differing := first, first, int64(0)
	for _, at := range order {
		key := keys[at]
		least, greatest, differing = min(least, key), max(greatest, key), differing|(key^first)
	}
	if differing == 0 {
		return
	}
	placeBits, span := bits.Len(uint(len(keys)-1)), bits.Len64(uint64(greatest-least))
	common := bits.TrailingZeros64(uint64(differing))
	width, digit := min(span-common, 64-placeBits), min(max(bits.Len(uint(len(order)))-1, minDigit), maxDigit)
	if len(order) >= minRadix {
		width = min(width, 2*digit)
	}
	for i, at := range order {
		order[i] |= uint64(keys[at]-least) >> ((span - width) & 63) << (placeBits & 63)
	}
	switch {
	case len(order) < minRadix:
		slices.Sort(order)
	case width <= digit:
		copy(order, w.distribute(w.spare(len(order)), order, placeBits, width))
	default:
		low := width / 2
		w.distribute(order, w.distribute(w.spare(len(order)), order, placeBits, low), placeBits+low, width-low)
	}

	places, settled := uint64(1)<<placeBits-1, width == span-common
	for i := 0; i < len(order); i++ {
		start, word := i, order[i]
		for order[i] &= places; !settled && i+1 < len(order) && order[i+1]^word <= places; i++ {
			order[i+1] &= places
		}
		if i > start {
			w.refine(order[start:i+1], keys)
		}
	}
}

func (w *workspace) spare(n int) []uint64 { return elements[uint64](&w.buffers[spareBuffer], n) }

// distribute copies src to dst in the stable order of some of their bits, and returns dst.
func (w *workspace) distribute(dst, src []uint64, lowest, width int) []uint64 {
	starts := elements[int](&w.buffers[countBuffer], 1<<width)
	mask, shift := uint64(len(starts)-1), lowest&63
	clear(starts)
	for _, word := range src {
		starts[word>>shift&mask]++
	}
	next := 0
	for digit, count := range starts {
		starts[digit], next = next, next+count
	}
	for _, word := range src {
		start := &starts[word>>shift&mask]
		dst[*start] = word
		*start++
	}
	return dst
}
