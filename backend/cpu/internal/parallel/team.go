package parallel

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// grace is how long a caller that has finished its own share leaves the others' alone. An item
	// takes longer on a processor that does not have its data, and so does the same item of the next task.
	grace = 5 * time.Microsecond
	// longShare is how long a helper's own share must have taken for it to go on to the others'.
	longShare = 40 * time.Microsecond
	// longItem is how long an item must take for that to matter more than where its data is.
	longItem = 50 * time.Microsecond
)

// A team is a caller and the helpers that it has hired for a task.
type team struct {
	helpers []*helper
	long    time.Duration // the time after which the items have proved long

	// Where the caller was last seen to run, and when.
	processor int32
	located   time.Duration

	_   [cacheLine]byte
	own share
	_   [cacheLine]byte
}

var teams = sync.Pool{New: func() any { return new(team) }}

// A share is the items that a seat starts with.
type share struct {
	left     atomic.Uint64 // the first item in the low half, and the end in the high
	task     Task
	backward bool
	panicked any
}

// take removes the first item or the last, and reports whether there were more than it should spare.
func (s *share) take(last bool, spare uint32) (item int, ok bool) {
	for {
		left := s.left.Load()
		first, end := uint32(left), uint32(left>>32)
		switch {
		case end-first <= spare:
			return 0, false
		case last && s.left.CompareAndSwap(left, left-1<<32):
			return int(end - 1), true
		case !last && s.left.CompareAndSwap(left, left+1):
			return int(first), true
		}
	}
}

// A seat is one thread's place in a team.
type seat struct {
	number int
	own    *share
	until  time.Duration // after which it starts no second item, unless zero
}

// work runs all but some of the items left in a share: another's from the far end.
func (s seat) work(from *share, spare uint32) {
	own := s.own
	defer func() {
		if v := recover(); v != nil {
			own.panicked = v
		}
	}()
	for own.panicked == nil {
		item, ok := from.take(own.backward == (from == own), spare)
		if !ok {
			return
		}
		if own.task.Do(s.number, item); s.tired() {
			return
		}
	}
}

func (s seat) tired() bool { return s.until != 0 && now() > s.until }

// steal runs what is left of every share. If items are short, it spares
// the last of a seat that is at work, which will soon reach it and has its data.
func (t *team) steal(thief seat) {
	spare := uint32(1)
	if now() > t.long {
		spare = 0
	}
	for i := 0; i < len(t.helpers) && !thief.tired(); i++ {
		h := t.helpers[(thief.number+i)%len(t.helpers)]
		if thief.work(&h.share, spare); thief.number == 0 && h.withdraw() {
			thief.work(&h.share, 0)
		}
	}
	if !thief.tired() {
		thief.work(&t.own, spare)
	}
}

// lead runs a task with as many of some helpers as are free and needed.
func lead(task Task, n, threads int, candidates []*helper, alternate bool) {
	t := teams.Get().(*team)
	t.helpers = t.helpers[:0]
	for _, h := range candidates {
		if len(t.helpers) < threads-1 && h.state.CompareAndSwap(free, hired) {
			t.helpers = append(t.helpers, h)
		}
	}
	seats, backward := len(t.helpers)+1, alternate && !t.own.backward
	assign := func(s *share, number int) {
		s.task, s.backward = task, backward
		s.left.Store(uint64(number*n/seats) | uint64((number+1)*n/seats)<<32)
	}
	assign(&t.own, 0)
	began := now()
	if t.long = began + time.Duration(n/seats)*longItem; began-t.located > stint {
		t.processor, t.located = int32(processor()), began
	}
	for i, h := range t.helpers {
		assign(&h.share, i+1)
		h.offer(t, i+1)
	}

	caller := seat{own: &t.own}
	caller.work(&t.own, 0)
	if slices.ContainsFunc(t.helpers, (*helper).hasOffer) || !spin(grace, t.finished) {
		t.steal(caller)
	}
	for _, h := range t.helpers {
		h.await()
		caller.work(&h.share, 0)
	}
	panicked := t.own.clear(nil)
	for _, h := range t.helpers {
		panicked = h.clear(panicked)
		h.state.Store(free)
	}
	teams.Put(t)
	if panicked != nil {
		panic(panicked)
	}
}

func (t *team) finished() bool {
	for _, h := range t.helpers {
		if h.state.Load() != finished {
			return false
		}
	}
	return true
}

// clear empties s, and returns what its seat panicked with, or else other.
func (s *share) clear(other any) any {
	if s.task = nil; s.panicked != nil {
		other, s.panicked = s.panicked, nil
	}
	if left := s.left.Load(); uint32(left) != uint32(left>>32) {
		s.left.Store(0)
	}
	return other
}
