// Package peak measures how many float32 multiply-adds the processors can do in a second.
package peak

import (
	"runtime"
	"sync"
	"time"
)

// MultiplyAdds returns the best rate of a few trials on all threads, or 0 on a processor that it has no loop for.
func MultiplyAdds() float64 {
	const trials, turns = 24, 1 << 19
	loop, perTurn := widest()
	if loop == nil {
		return 0
	}
	threads, best := runtime.GOMAXPROCS(0), 0.0
	for range trials {
		var group sync.WaitGroup
		start := time.Now()
		for range threads {
			group.Go(func() { loop(turns) })
		}
		group.Wait()
		best = max(best, float64(threads)*turns*float64(perTurn)/time.Since(start).Seconds())
	}
	return best
}
