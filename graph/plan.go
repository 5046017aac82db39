package graph

import (
	"context"
	"slices"
	"sync"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/tensor"
)

// A plan is the work of a stretch of nodes, for one signature of the registers.
type plan struct {
	end       int // the node after the stretch. If it is not the last, it runs as it is
	tasks     []task
	slots     []tensor.Block // each a *slot
	arena     int            // the size of the slot for temporaries
	registers []plannedValue // what they hold afterwards
	constants []*constant

	users int // the cache and the runs, counted under the program's lock
	used  uint64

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

// newPlan traces and optimizes the stretch from node start on. Constants are computed through calls.
func (p *program) newPlan(
	ctx context.Context, calls *dispatch.Context, start int, registers []dispatch.Value,
) (*plan, error) {
	t, err := p.traceStretch(ctx, start, registers)
	if err != nil {
		return nil, err
	}
	t.optimize()
	pl := &plan{end: t.end, tasks: make([]task, 0, len(t.steps))}
	slots := map[*buffer]*slot{}
	slotOf := func(b *buffer) *slot {
		if slots[b] == nil {
			slots[b] = &slot{len(pl.slots), b.kind, b.size, b.input, b.external}
			pl.slots = append(pl.slots, slots[b])
		}
		return slots[b]
	}
	for _, b := range t.externals {
		slotOf(b)
	}
	for _, v := range t.registers {
		planned := plannedValue{register: v.register}
		for _, b := range v.buffers {
			if b.weight != nil {
				planned.homes = append(planned.homes, home{weight: b.weight})
			} else {
				planned.homes = append(planned.homes, home{slot: slotOf(b)})
			}
		}
		if planned.value, err = mapTensors(v.value, hollow); err != nil {
			break
		}
		pl.registers = append(pl.registers, planned)
	}

	var tenants map[*buffer]*tenant
	tenants, pl.arena = layOut(t.steps)
	if err == nil {
		pl.constants, err = p.store.bind(ctx, calls, t.steps)
	}
	if err != nil {
		p.closePlan(pl)
		return nil, err
	}
	arena := &buffer{size: pl.arena}
	for _, s := range t.steps {
		for o := range s.operands {
			if b := bufferOf(o); tenants[b] != nil {
				o.Block, o.Offset = slotOf(arena), o.Offset+tenants[b].offset/o.DType.Size()
			} else if b != nil {
				o.Block = slotOf(b)
			}
		}
		pl.tasks = append(pl.tasks, task{s.job, s.node, s.op})
	}
	return pl, nil
}

// nowhere is the pool of tensors that are kept for their layouts alone.
var nowhere = tensor.NewStandIn(tensor.CPU, nil)

// hollow returns a tensor with the layout of t that does not keep the trace alive.
func hollow(t *tensor.Tensor) (*tensor.Tensor, error) {
	whole, err := nowhere.Wrap(&slot{size: t.StorageSize()}, tensor.Uint8, []int{t.StorageSize()}, nil)
	if err != nil {
		return nil, err
	}
	return layoutOf(t).over(whole)
}

// fits reports whether the plan holds for a run with the given tensors, which its signature does not settle:
// none of them may be a view of a tensor that the plan refers to in its own right.
func (pl *plan) fits(inputs []*tensor.Tensor) bool {
	return !slices.ContainsFunc(pl.slots, func(b tensor.Block) bool {
		s := b.(*slot)
		return s.kind == external && slices.ContainsFunc(inputs, s.external.SharesStorage)
	})
}

// closePlan frees a plan that nothing uses.
func (p *program) closePlan(pl *plan) {
	for _, in := range pl.idle {
		in.close()
	}
	for _, s := range pl.slots {
		s.(*slot).external.Release()
	}
	p.store.mu.Lock()
	defer p.store.mu.Unlock()
	p.store.release(pl.constants...)
}
