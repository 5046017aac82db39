package parallel

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	cacheLine = 128
	// patience is how long a goroutine spins before it sleeps: a little more than waking it would take.
	patience = 100 * time.Microsecond
	// stint is how long a helper works before it offers its processor to others: less than any scheduler's time slice.
	stint = 800 * time.Microsecond
)

// A helper is a goroutine that works for one caller after another. All that the two exchange
// for a task lies in its first 64 bytes, since each line that changes hands costs some 100 ns.
type helper struct {
	state atomic.Uint32
	seat  int32
	share
	team *team

	asleep     atomic.Bool
	callerOn   atomic.Int32 // the processor of the latest caller
	wake, done chan struct{}
	_          [cacheLine - 88]byte
}

// The states of a helper.
const (
	free     = iota
	hired    // by a caller that is filling in its share
	offered  // the helper may start or resume, or the caller withdraw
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

// offer lets a hired helper start.
func (h *helper) offer(t *team, number int) {
	h.team, h.seat = t, int32(number)
	if h.callerOn.Load() != t.processor {
		h.callerOn.Store(t.processor)
	}
	h.state.Store(offered)
	if h.asleep.Load() && h.asleep.Swap(false) {
		h.wake <- struct{}{}
	}
}

// hasOffer reports whether the helper has an offer that it has not taken up.
func (h *helper) hasOffer() bool { return h.state.Load() == offered }

// withdraw takes an offer back, and reports whether that was in time.
func (h *helper) withdraw() bool {
	return h.hasOffer() && h.state.CompareAndSwap(offered, finished)
}

// await waits until the helper is finished, which may be with items left in its share.
func (h *helper) await() {
	stopped := func() bool { return h.state.Load() == finished || h.withdraw() }
	for !spin(patience, stopped) {
		if h.state.CompareAndSwap(working, awaited) {
			<-h.done
		}
	}
}

// serve is the life of a helper.
//
// On a busy machine it has to share its processor. If a scheduler took that away within an item, the caller would
// wait for a whole time slice. So the helper yields of its own accord between items, when the caller can take over.
func (h *helper) serve() {
	for resumed := false; ; {
		until := now() + stint
		for first := true; now() < until; first = false {
			if !spin(patience, h.hasOffer) {
				h.sleep()
				until, first = now()+stint, true
			}
			if first {
				avoid(int(h.callerOn.Load()))
			}
			if h.state.CompareAndSwap(offered, working) {
				resumed = h.assist(until, resumed)
			}
		}
		runtime.Gosched()
		yieldThread()
	}
}

// assist works on the task that the helper has taken up, and reports whether it paused for lack of time.
func (h *helper) assist(until time.Duration, resumed bool) (paused bool) {
	began, at := now(), seat{int(h.seat), &h.share, until}
	if at.work(&h.share, 0); resumed || now()-began > longShare {
		h.team.steal(at)
	}
	paused = at.tired() && h.state.CompareAndSwap(working, offered)
	if !paused && h.state.Swap(finished) == awaited {
		h.done <- struct{}{}
	}
	return paused
}

// sleep returns when there has been an offer.
func (h *helper) sleep() {
	if h.asleep.Store(true); !h.hasOffer() || !h.asleep.Swap(false) {
		<-h.wake
	}
}

var epoch = time.Now()

// now reads the monotonic clock alone, which takes half as long as [time.Now].
func now() time.Duration { return time.Since(epoch) }

// spin polls ready for a while, and reports whether it came true.
func spin(limit time.Duration, ready func() bool) bool {
	for deadline := time.Duration(0); ; {
		for range 64 {
			if ready() {
				return true
			}
		}
		if deadline == 0 {
			deadline = now() + limit
		} else if now() > deadline {
			return false
		}
	}
}
