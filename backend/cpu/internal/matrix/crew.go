package matrix

import (
	"sync"

	"github.com/aten/aten/backend/cpu/internal/micro"
	"github.com/aten/aten/backend/cpu/internal/parallel"
)

// A crew is the memory that one job needs. Reusing it is what lets a job run without allocating.
type crew struct {
	limit   parallel.Limit
	workers []*worker // by seat

	product   product
	deep      deep
	winograd  winograd
	planar    planar
	attention attention
}

var crews = sync.Pool{New: func() any { return new(crew) }}

func hire(limit parallel.Limit) *crew {
	c := crews.Get().(*crew)
	c.limit = limit
	return c
}

func (c *crew) dismiss() { crews.Put(c) }

// run runs the items of a task. With forward, each thread takes them in order, since each prefetches for the next.
func (c *crew) run(threads, items int, task parallel.Task, forward bool) {
	for len(c.workers) < threads {
		c.workers = append(c.workers, newWorker())
	}
	for _, w := range c.workers[:threads] {
		w.leftHolds, w.rightHolds, w.maskHolds = nothing, nothing, nothing
	}
	if forward {
		parallel.RunForward(threads, items, task)
	} else {
		parallel.Run(threads, items, task)
	}
}

// A worker is the scratch memory of one seat.
type worker struct {
	sink sink
	tile micro.Tile

	left, right           buffer // copies of the operands
	leftHolds, rightHolds int    // which parts of the job those are, or nothing
	spare                 buffer // for use within one function
	weight                uint64 // see uniform

	winograd  struct{ input, weights, sums, corners buffer }
	search    struct{ taps, indices buffer }
	attention struct{ state, values, scores, mask buffer }
	mask      micro.Matrix // an attention's, converted
	maskHolds int
}

// nothing is the part of a job that a buffer holds before it is filled.
const nothing = -1

func newWorker() *worker {
	// Smaller allocations would share lines of the cache with those of other workers.
	const room = 32
	w := new(worker)
	w.sink.origin, w.sink.steps = make([]int, 0, room), make([]micro.Step, 0, room)
	w.sink.flat.strides = make([][2]int, 0, room)
	return w
}
