package parallel

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestEachItemRunsOnceAndSeatsAreExclusive(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(6))
	var wg sync.WaitGroup
	for caller := range 3 {
		wg.Go(func() {
			for round := range 300 {
				n, threads := round%41, 1+(round+caller)%7
				runs, seated := make([]int, n), make([]atomic.Bool, threads)
				Run(threads, n, Func(func(seat, item int) {
					if seated[seat].Swap(true) {
						t.Errorf("two items have seat %d", seat)
					}
					if runs[item]++; (round+item)%97 == 0 {
						time.Sleep(2 * patience)
					}
					seated[seat].Store(false)
				}))
				for item, count := range runs {
					if count != 1 {
						t.Errorf("item %d of %d ran %d times", item, n, count)
					}
				}
			}
		})
	}
	wg.Wait()
}

// together runs two items that each wait for the other, so that a helper must run one.
func together(body func(seat int)) {
	var started sync.WaitGroup
	started.Add(2)
	Run(2, 2, Func(func(seat, _ int) {
		started.Done()
		started.Wait()
		body(seat)
	}))
}

func TestPanicReachesTheCaller(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	for panicking := range 2 {
		func() {
			defer func() {
				if got := recover(); got != "item failed" {
					t.Errorf("seat %d: recovered %v", panicking, got)
				}
			}()
			together(func(seat int) {
				if seat == panicking {
					panic("item failed")
				}
			})
		}()
	}
}

func TestHelpersSleepAndWake(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	for range 3 {
		together(func(int) {})
		for !firstHelpers(1)[0].asleep.Load() {
			time.Sleep(patience)
		}
	}
}

func TestCallersLeaveNoRoomForHelpers(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	together(func(int) {
		Run(2, 50, Func(func(seat, _ int) {
			if seat != 0 {
				t.Error("a third thread is at work")
			}
		}))
	})
}

func TestItemsOutliveAHelpersStint(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	for round := range 8 {
		runs := make([]int, 3+round)
		Run(3, len(runs), Func(func(seat, item int) {
			runs[item]++
			time.Sleep(time.Duration((seat+round)%3) * stint)
		}))
		if slices.Min(runs) != 1 || slices.Max(runs) != 1 {
			t.Errorf("the items ran %v times", runs)
		}
	}
}

func TestRanges(t *testing.T) {
	for _, n := range []int{1, 7, 1000} {
		var sum atomic.Int64
		Limit(0).Ranges(n, 1000*Grain, func(first, end int) { sum.Add(int64(end*end - first*first)) })
		if sum.Load() != int64(n*n) {
			t.Errorf("the ranges do not make up 0 to %d", n)
		}
	}
}

func TestLimit(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	for limit, want := range map[Limit]int{0: 4, 1: 1, 3: 3, 9: 4} {
		if got, _ := limit.Divide(1000, 1000*Grain); got != want {
			t.Errorf("a limit of %d gives %d threads, want %d", limit, got, want)
		}
	}
}

func BenchmarkEmptyTask(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		Run(Width(), Width(), Func(func(_, _ int) {}))
	}
}
