package graph

import (
	"cmp"
	"slices"

	"github.com/aten/aten/backend"
)

// arenaAlignment divides the offset of each temporary in the arena.
const arenaAlignment = 256

// A tenant is a range of the arena that is taken from one step to another, both included.
type tenant struct {
	first, last  int
	offset, size int
}

// layOut gives each temporary an offset in one block, which it shares only with
// those that are never live at the same time. It also returns the size of the block.
func layOut(steps []*step) (tenants map[*buffer]*tenant, size int) {
	tenants = make(map[*buffer]*tenant, len(steps))
	var all []*tenant
	for i, s := range steps {
		for o := range s.operands {
			b := bufferOf(o)
			if b.kind == temporary && tenants[b] == nil {
				if tenants[b] = tenants[overwritable(s, o)]; tenants[b] == nil {
					tenants[b] = &tenant{first: i, size: (b.size + arenaAlignment - 1) &^ (arenaAlignment - 1)}
					all = append(all, tenants[b])
				}
			}
			if t := tenants[b]; t != nil {
				t.last = i
			}
		}
	}

	// The largest go first, each into the lowest gap that is free for all of its life.
	slices.SortStableFunc(all, func(a, b *tenant) int { return cmp.Compare(b.size, a.size) })
	during := make([][]*tenant, len(steps)/stepsInPeriod+1)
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
	return tenants, size
}

// stepsInPeriod is how finely tenants are indexed by time, which spares comparing every pair of them.
const stepsInPeriod = 32

// overwritable returns a temporary whose memory a pointwise step can use for its output out, or nil.
func overwritable(s *step, out *backend.Operand) *buffer {
	if s.pointwise() == nil || out != s.written[0] || !covers(out) {
		return nil
	}
	for _, o := range s.read {
		b := bufferOf(o)
		later := func(user *step) bool { return user.at > s.at }
		if b.kind == temporary && b.size == out.Block.Len() && covers(o) && slices.Equal(o.Strides, out.Strides) &&
			s.readsOnlyAs(o) && !slices.ContainsFunc(b.readers, later) && !writtenAfter(b, s) {
			return b
		}
	}
	return nil
}
