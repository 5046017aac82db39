package api

import "math/bits"

// block is a run of bytes in a chunk. The blocks of a chunk cover it, and no two free ones are neighbours.
type block struct {
	chunk        *chunk
	offset, size int64
	free         bool
	below, above *block // neighbours in the chunk
	prev, next   *block // neighbours in the bin, while free
}

func (b *block) whole() bool { return b.below == nil && b.above == nil }

// binsPerDoubling is how finely free blocks are sorted by size.
const binsPerDoubling = 8

// arena divides chunks into blocks in constant time: it keeps free blocks in bins by size, splits the first that fits,
// and joins neighbours when they are freed.
type arena struct {
	bins   [64 * binsPerDoubling]*block
	filled [binsPerDoubling]uint64 // a bit for each bin that is not empty
	spare  *block                  // unused nodes, linked by next
}

// binOf returns the bin for a size, which is at least Alignment.
func binOf(size int64) int {
	log := bits.Len64(uint64(size)) - 1
	return log*binsPerDoubling + int(size>>(log-3))%binsPerDoubling
}

// add gives the arena a chunk, as one free block.
func (a *arena) add(c *chunk) {
	c.first = &block{chunk: c, size: c.size}
	a.link(c.first)
}

// take cuts a free block down to a size and marks it as in use.
func (a *arena) take(b *block, size int64) {
	a.unlink(b)
	if b.size > size {
		rest := a.spare
		if rest == nil {
			rest = new(block)
		}
		a.spare = rest.next
		*rest = block{chunk: b.chunk, offset: b.offset + size, size: b.size - size, below: b, above: b.above}
		if b.above != nil {
			b.above.below = rest
		}
		b.above, b.size = rest, size
		a.link(rest)
	}
}

// find returns a free block of at least that size, or nil.
func (a *arena) find(size int64) *block {
	const tries = 16 // in the size's own bin, whose blocks may be too small
	bin := binOf(size)
	for b, n := a.bins[bin], 0; b != nil && n < tries; b, n = b.next, n+1 {
		if b.size >= size {
			return b
		}
	}
	for bin++; bin < len(a.bins); bin += 64 - bin%64 {
		if higher := a.filled[bin/64] >> (bin % 64); higher != 0 {
			return a.bins[bin+bits.TrailingZeros64(higher)]
		}
	}
	return nil
}

// give frees a block, and returns the free block of which it has become part.
func (a *arena) give(b *block) *block {
	if b.above != nil && b.above.free {
		a.unlink(b.above)
		a.absorbAbove(b)
	}
	if b.below != nil && b.below.free {
		b = b.below
		a.unlink(b)
		a.absorbAbove(b)
	}
	a.link(b)
	return b
}

func (a *arena) absorbAbove(b *block) {
	gone := b.above
	b.size += gone.size
	if b.above = gone.above; b.above != nil {
		b.above.below = b
	}
	*gone = block{next: a.spare}
	a.spare = gone
}

func (a *arena) link(b *block) {
	bin := binOf(b.size)
	b.free, b.prev, b.next = true, nil, a.bins[bin]
	if b.next != nil {
		b.next.prev = b
	}
	a.bins[bin] = b
	a.filled[bin/64] |= 1 << (bin % 64)
}

func (a *arena) unlink(b *block) {
	bin := binOf(b.size)
	if b.next != nil {
		b.next.prev = b.prev
	}
	if b.prev != nil {
		b.prev.next = b.next
	} else if a.bins[bin] = b.next; b.next == nil {
		a.filled[bin/64] &^= 1 << (bin % 64)
	}
	b.free = false
}
