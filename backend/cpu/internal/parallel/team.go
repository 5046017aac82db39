package parallel

import (
	"slices"
	"sync"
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
	t.hire(candidates, threads-1)
	t.deal(task, n, alternate && !t.own.backward)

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

// hire takes up to n of some helpers.
func (t *team) hire(candidates []*helper, n int) {
	t.helpers = t.helpers[:0]
	for _, h := range candidates {
		if len(t.helpers) < n && h.state.CompareAndSwap(free, hired) {
			t.helpers = append(t.helpers, h)
		}
	}
}

// deal gives each seat an equal share of n items, and lets the helpers start.
func (t *team) deal(task Task, n int, backward bool) {
	seats := len(t.helpers) + 1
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
}

func (t *team) finished() bool {
	for _, h := range t.helpers {
		if h.state.Load() != finished {
			return false
		}
	}
	return true
}
