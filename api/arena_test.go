package api

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestArenaNeverOverlapsAndJoinsAll(t *testing.T) {
	r, a, c := rand.New(rand.NewPCG(1, 1)), new(arena), &chunk{size: 1 << 24}
	a.add(c)
	var live []*block
	for range 5000 {
		if i := r.IntN(len(live) + 50); i < len(live) && r.IntN(3) > 0 {
			a.give(live[i])
			live = slices.Delete(live, i, i+1)
			continue
		}
		size := Alignment * (1 + r.Int64N(1<<r.IntN(12)))
		b := a.find(size)
		if b == nil {
			continue
		}
		a.take(b, size)
		span := Range{b.address(), b.size}
		overlaps := func(other *block) bool { return span.overlaps(Range{other.address(), other.size}) }
		if b.size != size || b.offset+size > c.size || slices.ContainsFunc(live, overlaps) {
			t.Fatalf("asked for %d bytes, got %+v", size, span)
		}
		live = append(live, b)
	}
	for _, b := range live {
		a.give(b)
	}
	if !c.empty() || a.find(c.size) == nil {
		t.Fatal("the chunk is not whole again")
	}
}
