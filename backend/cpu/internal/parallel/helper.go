package parallel

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	cacheLine = 128
	// patience is how long a goroutine spins before it sleeps: a little more than waking it would take.
	patience = 100 * time.Microsecond
)

// A helper is a goroutine that works for one caller after another. All that the two exchange
// for a task lies in its first 64 bytes, since each line that changes hands costs some 100 ns.
type helper struct {
	state atomic.Uint32
	seat  int32
	share
	team *team

	asleep     atomic.Bool
	wake, done chan struct{}
	_          [cacheLine - 88]byte
}

// The states of a helper.
const (
	free     = iota
	hired    // by a caller that is filling in its share
	offered  // the helper may start, or the caller withdraw
	working  // the caller must wait
	awaited  // and is asleep
	finished // until the caller frees the helper
)

var (
	helpersMu sync.Mutex // serializes writers of helpers
	helpers   atomic.Pointer[[]*helper]
)

func init() { helpers.Store(new([]*helper)) }

// firstHelpers returns the first n helpers, starting those that do not exist yet.
func firstHelpers(n int) []*helper {
	if all := *helpers.Load(); n <= len(all) {
		return all[:n]
	}
	helpersMu.Lock()
	defer helpersMu.Unlock()
	all := slices.Clip(*helpers.Load())
	for len(all) < n {
		h := &helper{wake: make(chan struct{}, 1), done: make(chan struct{}, 1)}
		go h.serve()
		all = append(all, h)
	}
	helpers.Store(&all)
	return all[:n]
}

// offer lets a hired helper start, and reports whether it was awake.
func (h *helper) offer(t *team, seat int) bool {
	h.team, h.seat = t, int32(seat)
	h.state.Store(offered)
	if h.asleep.Load() && h.asleep.Swap(false) {
		h.wake <- struct{}{}
		return false
	}
	return true
}

// await waits for a helper that has taken up its offer to finish.
func (h *helper) await() {
	isFinished := func() bool { return h.state.Load() == finished }
	if !spin(patience, isFinished) && h.state.CompareAndSwap(working, awaited) {
		<-h.done
	}
}

// serve is the life of a helper.
func (h *helper) serve() {
	start := func() bool { return h.state.Load() == offered && h.state.CompareAndSwap(offered, working) }
	for {
		if !spin(patience, start) {
			if h.asleep.Store(true); h.state.Load() != offered || !h.asleep.Swap(false) {
				<-h.wake
			}
			continue
		}
		began := time.Since(epoch)
		if h.work(int(h.seat), &h.share, 0); time.Since(epoch)-began > longShare {
			h.team.steal(int(h.seat), &h.share)
		}
		if h.state.Swap(finished) == awaited {
			h.done <- struct{}{}
		}
	}
}

var epoch = time.Now()

// spin polls ready for a while, and reports whether it came true.
func spin(limit time.Duration, ready func() bool) bool {
	for deadline := time.Duration(0); ; {
		for range 64 {
			if ready() {
				return true
			}
		}
		if now := time.Since(epoch); deadline == 0 {
			deadline = now + limit
		} else if now > deadline {
			return false
		}
	}
}
