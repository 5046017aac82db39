package graph

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/tensor"
)

// A plan is the work of a stretch of nodes, for one signature.
type plan struct {
	start, end int // the node at end, if there is one, runs as it is
	tasks      []task
	slots      []tensor.Block // each a *slot
	registers  []plannedValue // those that the stretch reads or writes, and what they hold afterwards
	sightings  []sighting

	store     *store
	constants []*constant
	users     atomic.Int32 // the cache and the runs

	mu   sync.Mutex
	idle []*instance
}

// A task is a job whose blocks are real ones or slots.
type task struct {
	job  backend.Job
	node *node
	op   *dispatch.Operator
}

// A slot stands for a block that each run brings.
type slot struct {
	number   int
	kind     bufferKind // the temporary one is the arena
	size     int
	input    int
	external *tensor.Tensor
}

// Len implements [tensor.Block].
func (s *slot) Len() int { return s.size }

// A plannedValue is the value of a register, with a home for each of its tensors.
type plannedValue struct {
	register Ref
	value    dispatch.Value // its tensors give only their layouts
	homes    []home
}

// A home is a slot or else a weight.
type home struct {
	slot   *slot
	weight *weight
}

// newPlan traces and optimizes the stretch from node start on, for the registers of f. The caller releases the plan.
func (p *program) newPlan(ctx context.Context, f *frame, start int) (*plan, error) {
	t, err := p.traceStretch(ctx, start, f.registers)
	if err != nil {
		return nil, err
	}
	if t.optimize(); p.cacheBytes > 0 {
		t.splitBatches(p.cacheBytes)
	}
	pl := (&plan{start: start, end: t.end, sightings: t.sightings, store: p.store}).acquire()
	for _, b := range t.externals {
		pl.slotOf(b)
	}
	if err = pl.setRegisters(t.registers); err == nil {
		pl.constants, err = p.store.bind(ctx, f.scope.Context(), t.steps)
	}
	if err != nil {
		pl.release()
		return nil, err
	}
	pl.setTasks(t.steps)
	return pl, nil
}

// slotOf returns the slot of a buffer, and adds one if it has none.
func (pl *plan) slotOf(b *buffer) *slot {
	if b.slot == nil {
		b.slot = &slot{len(pl.slots), b.kind, b.size, b.input, b.external}
		pl.slots = append(pl.slots, b.slot)
	}
	return b.slot
}

func (pl *plan) setRegisters(values []tracedValue) (err error) {
	pl.registers = make([]plannedValue, len(values))
	for i, v := range values {
		planned := &pl.registers[i]
		for _, b := range v.buffers {
			if b.weight != nil {
				planned.homes = append(planned.homes, home{weight: b.weight})
			} else {
				planned.homes = append(planned.homes, home{slot: pl.slotOf(b)})
			}
		}
		planned.register = v.register
		if planned.value, err = mapTensors(v.value, hollow); err != nil {
			return err
		}
	}
	return nil
}

// setTasks takes over the jobs of steps, whose fixed buffers are bound, and gives their other operands slots.
func (pl *plan) setTasks(steps []*step) {
	arena := &buffer{size: layOut(steps)}
	pl.tasks = make([]task, len(steps))
	for i, s := range steps {
		for o := range s.operands {
			switch b := bufferOf(o); {
			case b == nil:
			case b.kind == temporary:
				o.Block, o.Offset = pl.slotOf(arena), o.Offset+b.tenant.offset/o.DType.Size()
			default:
				o.Block = pl.slotOf(b)
			}
		}
		pl.tasks[i] = task{s.job, s.node, s.op}
	}
}

// nowhere is the pool of tensors that are kept for their layouts alone.
var nowhere = tensor.NewStandIn(tensor.CPU, nil)

// placeholder returns a tensor of n bytes that has no memory.
func placeholder(n int) (*tensor.Tensor, error) {
	return nowhere.Wrap(&slot{size: n}, tensor.Uint8, []int{n}, nil)
}

// hollow returns a tensor with the layout of t that does not keep the trace alive.
func hollow(t *tensor.Tensor) (*tensor.Tensor, error) {
	whole, err := placeholder(t.StorageSize())
	if err != nil {
		return nil, err
	}
	return layoutOf(t).over(whole)
}

// fits reports whether the plan holds for a run with the given tensors, which its signature does not settle:
// each tensor that it refers to in its own right must have kept its layout, and share no storage with them.
func (pl *plan) fits(inputs []*tensor.Tensor) bool {
	reshaped := func(s sighting) bool { return !s.layout.equal(layoutOf(s.tensor)) }
	return !slices.ContainsFunc(pl.sightings, reshaped) && !slices.ContainsFunc(pl.slots, func(b tensor.Block) bool {
		s := b.(*slot)
		return s.kind == external && slices.ContainsFunc(inputs, s.external.SharesStorage)
	})
}

func (pl *plan) acquire() *plan {
	pl.users.Add(1)
	return pl
}

// release ends one use of the plan, and frees it after the last.
func (pl *plan) release() {
	if pl.users.Add(-1) > 0 {
		return
	}
	for _, in := range pl.idle {
		in.close()
	}
	for _, b := range pl.slots {
		s := b.(*slot)
		if s.external.Release(); s.kind == temporary {
			pl.store.arenas.forget(s.size)
		}
	}
	pl.store.mu.Lock()
	defer pl.store.mu.Unlock()
	pl.store.release(pl.constants...)
}
