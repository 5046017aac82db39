package parallel

import (
	"sync/atomic"
	"time"
)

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
