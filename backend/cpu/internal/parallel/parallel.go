// Package parallel spreads the items of a task over the processors.
//
// The caller always works, and helpers join it if processors are free. It never waits for a helper that
// has not begun an item, so a busy machine costs no more than working alone. A helper spins for a moment
// after its last task, since waking a goroutine takes longer than many tasks do, and then sleeps.
//
// On Linux, a helper that finds itself on its caller's processor moves away with sched_setaffinity.
// No thread stays pinned.
package parallel

import (
	"runtime"
	"sync/atomic"
)

// A Task is work in numbered items that may run in any order.
//
// Which thread runs an item changes from call to call. For results that do not depend on
// the number of threads, divide work into items by its size alone.
type Task interface {
	// Do runs one item. No two calls with the same seat overlap, so seat can index scratch memory.
	Do(seat, item int)
}

// Func makes a [Task] of a function. A closure is allocated where it is written; a pointer to a reused struct is not.
type Func func(seat, item int)

// Do calls f.
func (f Func) Do(seat, item int) { f(seat, item) }

// Width returns the most threads that a task can have.
func Width() int { return runtime.GOMAXPROCS(0) }

// A Limit is the most threads that a job may have. Zero is no limit but [Width].
type Limit int

// Width returns the most threads that the limit allows.
func (l Limit) Width() int {
	if l > 0 {
		return min(int(l), Width())
	}
	return Width()
}

// Threads returns how many threads a task is worth, if each should have at least grain of its work.
func (l Limit) Threads(work, grain int) int {
	if work < 2*grain {
		return 1
	}
	return min(work/grain, l.Width())
}

// callers counts the goroutines in Run that wanted helpers. Each takes a processor that helpers must leave alone.
var callers struct {
	_ [cacheLine]byte
	atomic.Int32
	_ [cacheLine]byte
}

// Run runs items 0 to n-1 of task in seats 0 to threads-1, and returns when all are done.
// If an item panics, so does Run.
//
// Each seat has a run of consecutive items, and goes through it in the opposite
// direction to the last task. It thus starts on data that is still in its cache.
func Run(threads, n int, task Task) { run(threads, n, task, true) }

// RunForward is like [Run], but each seat takes its own items in ascending order.
func RunForward(threads, n int, task Task) { run(threads, n, task, false) }

func run(threads, n int, task Task, alternate bool) {
	if threads = min(threads, n); threads > 1 {
		spare := Width() - int(callers.Add(1))
		defer callers.Add(-1)
		lead(task, n, threads, firstHelpers(max(spare, 0)), alternate)
		return
	}
	for item := range n {
		task.Do(0, item)
	}
}

// Grain is the picoseconds of work that are worth a thread.
const Grain = 1_000_000

// Worthwhile reports whether n items that take so many picoseconds in all are worth a second thread.
func Worthwhile(n, cost int) bool { return n > 1 && cost >= 2*Grain }

// Divide returns the threads for n items that take so many picoseconds in all, and into how many pieces to join them.
// A piece is long enough to spend a moment on setting up.
func (l Limit) Divide(n, cost int) (threads, pieces int) {
	threads = l.Threads(cost, Grain)
	return threads, min(n, threads*min(max(cost/(2*Grain*threads), 1), 16))
}

// Ranges calls do with ranges that together are 0 to n-1, for items that take so many picoseconds in all.
func (l Limit) Ranges(n, cost int, do func(first, end int)) {
	threads, pieces := l.Divide(n, cost)
	Run(threads, pieces, Func(func(_, i int) { do(i*n/pieces, (i+1)*n/pieces) }))
}
