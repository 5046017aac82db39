package graph

import (
	"cmp"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/tensor"
)

// arenaAlignment divides the offset of each temporary in the arena.
const arenaAlignment = 256

// A tenant is a range of the arena that is taken from one step to another, both included.
type tenant struct {
	first, last  int
	offset, size int
}

// layOut gives each temporary a place in one block, which it shares only with
// those that are never live at the same time. It returns the size of the block.
func layOut(steps []*step) (size int) {
	var all []*tenant
	var tenants slab[tenant]
	for i, s := range steps {
		for o := range s.operands {
			b := bufferOf(o)
			if b == nil || b.kind != temporary {
				continue
			}
			if b.tenant == nil {
				b.tenant = overwritable(s, o)
			}
			if b.tenant == nil {
				b.tenant = &tenants.take(1)[0]
				*b.tenant = tenant{first: i, size: (b.size + arenaAlignment - 1) &^ (arenaAlignment - 1)}
				all = append(all, b.tenant)
			}
			b.tenant.last = i
		}
	}
	lifetimes := 0
	for _, t := range all {
		lifetimes += t.last - t.first
	}
	if lifetimes > crowd*len(steps) {
		return placeInOrder(all, len(steps))
	}
	return placeLargestFirst(all, len(steps))
}

// placeLargestFirst puts each tenant into the lowest gap that is free for all of its life.
func placeLargestFirst(all []*tenant, steps int) (size int) {
	const stepsInPeriod = 32 // how finely tenants are indexed by time, which spares comparing every pair of them
	slices.SortStableFunc(all, func(a, b *tenant) int { return cmp.Compare(b.size, a.size) })
	during := make([][]*tenant, steps/stepsInPeriod+1)
	var neighbours []*tenant
	for _, t := range all {
		neighbours = neighbours[:0]
		for period := t.first / stepsInPeriod; period <= t.last/stepsInPeriod; period++ {
			for _, other := range during[period] {
				if other.first <= t.last && t.first <= other.last && max(other.first, t.first)/stepsInPeriod == period {
					neighbours = append(neighbours, other)
				}
			}
			during[period] = append(during[period], t)
		}
		slices.SortFunc(neighbours, func(a, b *tenant) int { return cmp.Compare(a.offset, b.offset) })
		for _, other := range neighbours {
			if t.offset+t.size > other.offset {
				t.offset = max(t.offset, other.offset+other.size)
			}
		}
		size = max(size, t.offset+t.size)
	}
	return size
}

// placeInOrder is for when too many tenants live at once to compare them. They come in the order
// of their first steps, and each takes a range whose size is a power of two, if one has been left.
func placeInOrder(all []*tenant, steps int) (size int) {
	leaving := make([][]*tenant, steps)
	var vacant [bits.UintSize][]int // offsets, by the logarithm of the size
	class := func(t *tenant) int { return bits.Len(uint(t.size - 1)) }
	now := 0
	for _, t := range all {
		for ; now < t.first; now++ {
			for _, left := range leaving[now] {
				vacant[class(left)] = append(vacant[class(left)], left.offset)
			}
		}
		if free := vacant[class(t)]; len(free) > 0 {
			t.offset, vacant[class(t)] = free[len(free)-1], free[:len(free)-1]
		} else {
			t.offset, size = size, size+1<<class(t)
		}
		leaving[t.last] = append(leaving[t.last], t)
	}
	return size
}

// overwritable returns the tenant of a temporary whose memory a pointwise step can use for its output out, or nil.
func overwritable(s *step, out *backend.Operand) *tenant {
	if s.pointwise() == nil || out != s.written[0] || !covers(out) {
		return nil
	}
	for _, o := range s.read {
		b := bufferOf(o)
		later := func(user *step) bool { return user.at > s.at }
		if b != nil && b.kind == temporary && b.size == out.Block.Len() && covers(o) &&
			slices.Equal(o.Strides, out.Strides) && s.readsOnlyAs(o) &&
			!b.isCrowded() && !slices.ContainsFunc(b.readers, later) && !b.writtenAfter(s) {
			return b.tenant
		}
	}
	return nil
}

// arenas allocates those of a program. They all get the size of the largest, so that the pool has a block ready.
type arenas struct{ largest atomic.Int64 }

// take returns an arena of at least the given size.
func (a *arenas) take(pool *tensor.Pool, size int) (*tensor.Tensor, error) {
	if largest := int(a.largest.Load()); largest > size {
		if t, err := pool.Empty(tensor.Uint8, []int{largest}, nil); err == nil {
			return t, nil
		}
	}
	t, err := pool.Empty(tensor.Uint8, []int{size}, nil)
	if err == nil && a.largest.Load() != int64(size) {
		a.largest.Store(int64(size))
	}
	return t, err
}

// forget lets the arenas shrink again, if the largest had the given size.
func (a *arenas) forget(size int) { a.largest.CompareAndSwap(int64(size), 0) }
