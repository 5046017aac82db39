package rows

import (
	"math/bits"
	"slices"

	"github.com/aten/aten/backend/cpu/internal/parallel"
)

const (
	// longRow is the length from which a row is sorted in buckets, since its words leave the nearer caches.
	// minDeal is that from which it is, if most of the buckets are not wanted.
	longRow, minDeal = 16 << 10, 128
	// Small buckets are sorted together, in piles of at least minPile elements.
	minPile = 1024
	// sampleSize is how many elements decide the range of keys that the buckets divide.
	sampleSize = 64
)

// A deal sorts a row in three steps, each of which threads can share. It counts the elements for each of
// some buckets of neighbouring keys, moves them there, and sorts the buckets that are wanted.
type deal[T word] struct {
	ordering
	row, values []T
	from        []uint64

	least   int64 // the key at which the first bucket starts; it also takes all lower ones, as the last takes higher
	shift   int   // the logarithm of the keys in a bucket
	buckets int
	hands   int // parts of the row

	bucketOf []uint16 // for each element of the row
	next     []int    // for each hand and bucket: the count of its elements, and then where the next one goes
	dealt    []T
	places   []uint64 // where each of dealt is from
	piles    []int    // the bounds of what is sorted together
}

// sortInBuckets is [sorter.sort] by a deal.
func (s *sorter[T]) sortInBuckets(values []T, from []uint64, row []T, skip int, limit parallel.Limit) {
	n := len(row)
	d := deal[T]{ordering: s.ordering, row: row, values: values, from: from, dealt: values, places: from}
	d.hands, d.buckets = limit.Threads(n, longRow/2), 1<<min(max(bits.Len(uint(n/minPile)), 8), maxDigit)
	d.chooseBuckets(s)
	d.bucketOf = elements[uint16](&s.buffers[flagBuffer], n)
	starts := elements[int](&s.buffers[startBuffer], (d.hands+1)*d.buckets+1)
	d.next, d.piles = starts[:d.hands*d.buckets], starts[d.hands*d.buckets:][:0]
	if len(values) < n {
		d.dealt, d.places = elements[T](&s.buffers[dealtBuffer], n), elements[uint64](&s.buffers[placeBuffer], n)
	}
	if d.hands > 1 {
		d.share(skip)
		return
	}
	d.count(s, 0)
	d.lay(skip)
	d.move(0)
	for pile := range len(d.piles) - 1 {
		d.finish(s, pile)
	}
}

// share runs the steps on a thread for each hand.
func (d deal[T]) share(skip int) {
	each := func(n int, step func(*sorter[T], int)) {
		parallel.Run(d.hands, n, parallel.Func(func(_, i int) {
			s := sorter[T]{newWorkspace(), d.ordering}
			defer s.free()
			step(&s, i)
		}))
	}
	each(d.hands, d.count)
	d.lay(skip)
	parallel.Run(d.hands, d.hands, parallel.Func(func(_, hand int) { d.move(hand) }))
	each(len(d.piles)-1, d.finish)
}

func (d *deal[T]) chooseBuckets(s *sorter[T]) {
	var sample [sampleSize]T
	for i := range sample {
		sample[i] = d.row[i*len(d.row)/sampleSize]
	}
	keys := s.keys(sample[:])
	d.least = slices.Min(keys)
	d.shift = bits.Len64(uint64(slices.Max(keys)-d.least) / uint64(d.buckets))
}

// hand returns the bounds of a hand in the row, and its part of next.
func (d *deal[T]) hand(i int) (first, end int, next []int) {
	return i * len(d.row) / d.hands, (i + 1) * len(d.row) / d.hands, d.next[i*d.buckets:][:d.buckets]
}

func (d *deal[T]) count(s *sorter[T], hand int) {
	first, end, counts := d.hand(hand)
	clear(counts)
	least, shift, last := d.least, d.shift&63, uint64(len(counts)-1)
	for ; first < end; first += hotBlock {
		keys := s.keys(d.row[first:min(first+hotBlock, end)])
		bucketOf := d.bucketOf[first:][:len(keys)]
		for i, key := range keys {
			bucket := min(uint64(max(key, least)-least)>>shift, last)
			bucketOf[i] = uint16(bucket)
			counts[bucket]++
		}
	}
}

// lay turns counts into positions, and gathers into piles the buckets that have any result from skip on.
func (d *deal[T]) lay(skip int) {
	d.piles = append(d.piles, 0)
	end := 0
	for bucket := range d.buckets {
		for i := bucket; i < len(d.next); i += d.buckets {
			d.next[i], end = end, end+d.next[i]
		}
		switch last := d.piles[len(d.piles)-1]; {
		case end <= skip:
			d.piles[0] = end
		case last < len(d.values) && (end-last >= minPile || end >= len(d.values)):
			d.piles = append(d.piles, end)
		}
	}
}

func (d *deal[T]) move(hand int) {
	first, end, next := d.hand(hand)
	row, dealt, places := d.row[first:end], d.dealt, d.places[:len(d.dealt)]
	for i, bucket := range d.bucketOf[first:end][:len(row)] {
		to := next[bucket]
		dealt[to], places[to], next[bucket] = row[i], uint64(first+i), to+1
	}
}

// finish sorts a pile into the results.
func (d *deal[T]) finish(s *sorter[T], pile int) {
	first, end := d.piles[pile], d.piles[pile+1]
	order := s.order(d.dealt[first:end])[:min(end, len(d.values))-first]
	values := elements[T](&s.buffers[spareBuffer], len(order))
	dealt, places := d.dealt[first:end], d.places[first:end]
	for i, at := range order {
		values[i], order[i] = dealt[at], places[at]
	}
	copy(d.values[first:], values)
	copy(d.from[first:], order)
}
