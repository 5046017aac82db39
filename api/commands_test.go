package api

import "testing"

// The validation layer cannot see what shaders reach by address, so the placing of barriers has a test of its own.
func TestBarriersGoOnlyBetweenConflicts(t *testing.T) {
	a, b, c := []Range{{0, 100}}, []Range{{100, 100}}, []Range{{199, 2}}
	var l commandList
	for i, step := range []struct {
		transfer      bool
		reads, writes []Range
		want          barrier
	}{
		{false, nil, a, noBarrier},
		{false, nil, b, noBarrier},      // beside a write
		{false, a, nil, computeBarrier}, // read after write
		{false, a, b, noBarrier},        // read after read
		{false, nil, c, computeBarrier}, // write after write, by a byte
		{false, a, nil, noBarrier},
		{false, nil, a, computeBarrier}, // write after read
		{true, nil, b, fullBarrier},
		{true, nil, a, noBarrier},
		{true, a, nil, fullBarrier},
		{false, nil, b, fullBarrier},
	} {
		if got := l.order(step.transfer, step.reads, step.writes); got != step.want {
			t.Errorf("step %d: got barrier %d, want %d", i, got, step.want)
		}
		l.reset() // as when a batch is submitted
	}
}

func TestGridCoversWithinLimits(t *testing.T) {
	for _, n := range []int64{1, 65535, 65536, 1<<22 + 1, 65535 * 65535, 1<<40 + 3} {
		g := Grid(n)
		total := int64(g[0]) * int64(g[1]) * int64(g[2])
		if max(g[0], g[1], g[2]) > 65535 || total < n || total > n+n/1000 {
			t.Errorf("Grid(%d) = %v", n, g)
		}
	}
}
