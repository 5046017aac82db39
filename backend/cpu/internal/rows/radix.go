package rows

import (
	"cmp"
	"math/bits"
	"slices"
)

const (
	// minRadix is the length below which comparisons sort faster than counting does.
	minRadix = 48
	// maxDigit is the most bits that one pass of the radix sort orders by, and maxSorted those of all passes.
	maxDigit, maxSorted = 11, 33
)

// rank returns the positions of keys in their order, equal ones in the order that they have.
//
// It sorts words that each hold a position, below the highest bits in which the keys differ.
// If that leaves bits out, it then settles the ties.
func (w *workspace) rank(keys []int64) []uint64 {
	least, greatest, differing := keys[0], keys[0], int64(0)
	for _, key := range keys {
		least, greatest, differing = min(least, key), max(greatest, key), differing|(key^keys[0])
	}
	placeBits, span := bits.Len(uint(len(keys)-1)), bits.Len64(uint64(greatest-least))
	common := min(bits.TrailingZeros64(uint64(differing)), span)
	dropped := max(common, span-min(maxSorted, 64-placeBits))

	words := elements[uint64](&w.buffers[orderBuffer], len(keys))
	for i, key := range keys {
		words[i] = uint64(key-least)>>(dropped&63)<<(placeBits&63) | uint64(i)
	}
	if len(words) < minRadix {
		slices.Sort(words)
	} else {
		words = w.radixSort(words, placeBits, span-dropped)
	}
	places := uint64(1)<<placeBits - 1
	if dropped > common {
		settleTies(words, keys, places)
	}
	for i := range words {
		words[i] &= places
	}
	return words
}

// radixSort orders words stably by some of their bits, and returns them in the same or another buffer.
func (w *workspace) radixSort(words []uint64, lowest, width int) []uint64 {
	widest := min(max(bits.Len(uint(len(words)))-1, 7), maxDigit)
	spare := elements[uint64](&w.buffers[spareBuffer], len(words))
	for passes := (width + widest - 1) / widest; passes > 0; passes-- {
		digit := (width + passes - 1) / passes
		distribute(spare, words, elements[int](&w.buffers[countBuffer], 1<<digit), uint(lowest))
		words, spare, lowest, width = spare, words, lowest+digit, width-digit
	}
	return words
}

// distribute copies src to dst in the order of one digit, which has as many values as starts has elements.
func distribute(dst, src []uint64, starts []int, shift uint) {
	mask := uint64(len(starts) - 1)
	clear(starts)
	for _, word := range src {
		starts[word>>(shift&63)&mask]++
	}
	next := 0
	for digit, count := range starts {
		starts[digit], next = next, next+count
	}
	for _, word := range src {
		start := &starts[word>>(shift&63)&mask]
		dst[*start] = word
		*start++
	}
}

// settleTies orders each run of words that differ only in their places, by their keys.
func settleTies(words []uint64, keys []int64, places uint64) {
	for start, end := 0, 1; start < len(words); start, end = end, end+1 {
		for end < len(words) && words[end]^words[start] <= places {
			end++
		}
		if end > start+1 {
			slices.SortFunc(words[start:end], func(a, b uint64) int {
				return cmp.Or(cmp.Compare(keys[a&places], keys[b&places]), cmp.Compare(a, b))
			})
		}
	}
}
