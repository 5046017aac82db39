package parallel

import (
	"sync/atomic"
	"time"
)

const cacheLine = 128

// A team is a caller and the helpers that have joined its task.
type team struct {
	// state holds the seats still vacant, the helpers at work, and the flags below.
	state atomic.Uint64
	_     [cacheLine - 8]byte

	task   Task
	shares []share // one for each seat
	width  int32
	// backward alternates, so that a task starts where the last one ended: on data that is still in the cache.
	backward bool
	panicked atomic.Pointer[any]
	done     chan struct{} // the last helper wakes a sleeping caller
	_        [cacheLine]byte
}

// The fields of a team's state.
const (
	vacancy   = 1
	vacancies = 1<<24 - 1
	worker    = 1 << 24
	workers   = vacancies * worker
	reserved  = 1 << 48
	sleeping  = 1 << 49
)

// A share is the items that a seat starts with. Seats that have finished their own take from the others.
type share struct {
	left atomic.Uint64 // the first item in the low half, and the end in the high
	_    [cacheLine - 8]byte
}

// take removes the first item or the last, and reports whether there was any.
func (s *share) take(last bool) (item int, ok bool) {
	for {
		left := s.left.Load()
		first, end := uint32(left), uint32(left>>32)
		switch {
		case first == end:
			return 0, false
		case last && s.left.CompareAndSwap(left, left-1<<32):
			return int(end - 1), true
		case !last && s.left.CompareAndSwap(left, left+1):
			return int(first), true
		}
	}
}

// teams bounds the tasks that have helpers at one time. With more callers than this, little is idle.
var teams [8]team

func reserve() *team {
	for i := range teams {
		if t := &teams[i]; t.state.CompareAndSwap(0, reserved) {
			return t
		}
	}
	return nil
}

// lead runs a task on a team that the caller has reserved, and frees the team.
func (t *team) lead(task Task, n, seats, width int) {
	if cap(t.shares) < seats {
		t.shares, t.done = make([]share, seats), make(chan struct{}, 1)
	}
	t.task, t.shares, t.width, t.backward = task, t.shares[:seats], int32(width), !t.backward
	for seat := range t.shares {
		t.shares[seat].left.Store(uint64(seat*n/seats) | uint64((seat+1)*n/seats)<<32)
	}
	t.state.Store(reserved | uint64(seats-1)*vacancy)
	summon(seats-1, width-1)
	t.work(0)
	t.wait()
	t.task = nil
	panicked := t.panicked.Swap(nil)
	t.state.Store(0)
	if panicked != nil {
		panic(*panicked)
	}
}

// join works on the team's task if it has a vacant seat, and reports whether it had.
func (t *team) join() bool {
	state := t.state.Load()
	if state&vacancies == 0 || !t.state.CompareAndSwap(state, state-vacancy+worker) {
		return false
	}
	spinning.Add(-1)
	busy.Add(1)
	t.work(int(state & vacancies))
	busy.Add(-1)
	spinning.Add(1)
	if t.state.Add(^uint64(worker-1))&(workers|sleeping) == sleeping {
		t.done <- struct{}{}
	}
	return true
}

// work runs items until none is left. A helper also stops once callers need its processor.
func (t *team) work(seat int) {
	defer func() {
		if v := recover(); v != nil {
			t.panicked.CompareAndSwap(nil, new(v))
		}
	}()
	for i := range t.shares {
		s := &t.shares[(seat+i)%len(t.shares)]
		for seat == 0 || busy.Load() <= t.width {
			item, ok := s.take(t.backward == (i == 0))
			if !ok {
				break
			}
			t.task.Do(seat, item)
		}
	}
}

// wait closes the vacant seats, and returns when every helper has left.
func (t *team) wait() {
	t.state.And(^uint64(vacancies))
	if spin(func() bool { return t.state.Load()&workers == 0 }) {
		return
	}
	if t.state.Or(sleeping)&workers != 0 {
		<-t.done
	}
}

// patience is how long a goroutine spins before it sleeps: a little more than waking it would take.
const patience = 100 * time.Microsecond

var epoch = time.Now()

// spin polls ready for a while, and reports whether it came true.
func spin(ready func() bool) bool {
	for deadline := time.Duration(0); ; {
		for range 16 {
			if ready() {
				return true
			}
		}
		if now := time.Since(epoch); deadline == 0 {
			deadline = now + patience
		} else if now > deadline {
			return false
		}
	}
}
