package graph

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// An instance is what one run at a time needs to replay a plan.
type instance struct {
	plan *plan

	segments []segment
	jobs     []backend.Job // copies of the tasks' jobs, made when first needed
	patches  []patch

	roots  []*tensor.Tensor // by slot: a tensor over its storage
	pins   []tensor.Pin
	blocks []tensor.Block

	current backend.Job
	kernel  dispatch.Kernel // runs current
}

// A segment is a range of tasks, which the device has recorded or else gets one by one.
type segment struct {
	from, to  int
	recording backend.Recording
	pause     bool // a run that can be canceled waits for the device afterwards
}

// A patch is an operand of a copied job that takes its block from a slot.
type patch struct {
	operand *backend.Operand
	slot    int
}

// instance returns an instance of the plan that no other run has.
func (pl *plan) instance() (*instance, error) {
	pl.mu.Lock()
	if n := len(pl.idle); n > 0 {
		in := pl.idle[n-1]
		pl.idle = pl.idle[:n-1]
		pl.mu.Unlock()
		return in, nil
	}
	pl.mu.Unlock()
	in := &instance{plan: pl}
	in.kernel = in.runCurrent
	for from := 0; from < len(pl.tasks); from = in.segments[len(in.segments)-1].to {
		to := from + paced(pl.store.device, pl.tasks[from:])
		if err := in.record(from, to); err != nil {
			in.close()
			return nil, err
		}
		in.segments[len(in.segments)-1].pause = to < len(pl.tasks)
	}
	return in, nil
}

// retire gives an instance back to its plan.
func (in *instance) retire() {
	for i, pin := range in.pins {
		pin.Unpin()
		if in.plan.slots[i].(*slot).kind.isOwn() {
			in.roots[i].Release()
		}
	}
	clear(in.roots)
	clear(in.pins)
	clear(in.blocks)
	in.roots, in.pins, in.blocks = in.roots[:0], in.pins[:0], in.blocks[:0]
	in.plan.mu.Lock()
	defer in.plan.mu.Unlock()
	in.plan.idle = append(in.plan.idle, in)
}

func (in *instance) close() {
	for _, s := range in.segments {
		if s.recording != nil {
			s.recording.Close()
		}
	}
}

// record adds the segments for a range of tasks. Halving the range finds the jobs that the device declines.
func (in *instance) record(from, to int) error {
	recorder, ok := in.plan.store.device.(backend.Recorder)
	if !ok {
		in.segments = append(in.segments, segment{from: from, to: to})
		return nil
	}
	jobs := make([]backend.Job, to-from)
	for i := range jobs {
		jobs[i] = in.plan.tasks[from+i].job
	}
	switch recording, err := recorder.Record(jobs, in.plan.slots); {
	case err == nil:
		in.segments = append(in.segments, segment{from: from, to: to, recording: recording})
	case !errors.Is(err, backend.ErrDeclined):
		return err
	case to-from == 1:
		in.segments = append(in.segments, segment{from: from, to: to})
	default:
		if err := in.record(from, (from+to)/2); err != nil {
			return err
		}
		return in.record((from+to)/2, to)
	}
	return nil
}

// fill finds or allocates the block of each slot.
func (in *instance) fill(inputs []*tensor.Tensor, budget *tensor.Budget) (err error) {
	pool := in.plan.store.pool
	for _, b := range in.plan.slots {
		s := b.(*slot)
		root := s.external
		switch {
		case s.kind == given:
			root = inputs[s.input]
		case s.kind == temporary && budget == nil:
			root, err = in.plan.store.arenas.take(pool, s.size)
		case s.kind.isOwn():
			root, err = pool.Empty(tensor.Uint8, []int{s.size}, nil)
		}
		if err != nil {
			return err
		}
		pin, err := root.Pin()
		if err != nil {
			return err
		}
		in.roots, in.pins, in.blocks = append(in.roots, root), append(in.pins, pin), append(in.blocks, pin.Block())
		if budget != nil && s.kind.isOwn() {
			if err := budget.Charge(root); err != nil {
				return err
			}
		}
	}
	return nil
}

// run runs the plan's tasks on the blocks that fill found.
func (in *instance) run(ctx context.Context, calls *dispatch.Context) error {
	if observe := observerOf(ctx); observe != nil {
		return in.runObserved(ctx, calls, observe)
	}
	if slices.ContainsFunc(in.segments, func(s segment) bool { return s.recording == nil }) {
		in.patch()
	}
	for _, s := range in.segments {
		err := ctx.Err()
		if s.recording != nil && err == nil {
			err = in.blame(s, s.recording.Run(in.blocks))
		}
		for i := s.from; s.recording == nil && i < s.to && err == nil; i++ {
			err = in.runTask(ctx, calls, i)
		}
		if s.pause && ctx.Done() != nil && err == nil {
			err = in.plan.store.device.Synchronize()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// blame names the nodes that a recording's fault may have come from.
func (in *instance) blame(s segment, err error) error {
	if err == nil {
		return nil
	}
	var suspects []string
	for _, t := range in.plan.tasks[s.from:s.to] {
		if canFail(t.job) && t.node.name != "" && !slices.Contains(suspects, t.node.name) {
			suspects = append(suspects, t.node.name)
		}
	}
	if len(suspects) == 0 || !errors.As(err, new(expr.Fault)) {
		return err
	}
	return fmt.Errorf("node %s: %w", strings.Join(suspects, " or "), err)
}

// patch points the instance's own jobs at the blocks of this run.
func (in *instance) patch() {
	if in.jobs == nil {
		in.copyJobs()
	}
	for _, p := range in.patches {
		p.operand.Block = in.blocks[p.slot]
	}
}

func (in *instance) copyJobs() {
	const usualPatches = 3 // of a job
	tasks := in.plan.tasks
	in.jobs, in.patches = make([]backend.Job, len(tasks)), make([]patch, 0, usualPatches*len(tasks))
	var read, written []*backend.Operand
	for i, t := range tasks {
		in.jobs[i] = backend.ShallowClone(t.job)
		read, written = in.jobs[i].Operands(read[:0], written[:0])
		read = append(read, written...)
		for _, o := range read {
			if s, ok := o.Block.(*slot); ok {
				in.patches = append(in.patches, patch{o, s.number})
			}
		}
	}
}

func (in *instance) runTask(ctx context.Context, calls *dispatch.Context, i int) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	in.current = in.jobs[i]
	t := &in.plan.tasks[i]
	return t.node.blame(calls.As(t.op, in.kernel))
}

// runCurrent offers a job to the device and, if that declines it, to the shared code that finds another way.
func (in *instance) runCurrent(c *dispatch.Call) error {
	err := backend.Run(lower.Limited(in.plan.store.device, c.Context()), in.current)
	if errors.Is(err, backend.ErrDeclined) {
		lower.On(c, in.plan.store.pool).Run(in.current)
		return nil
	}
	return err
}

// store sets the registers of f to what they hold after the plan.
func (in *instance) store(f *frame) (err error) {
	defer f.scope.Close()
	for _, v := range in.plan.registers {
		for t := range f.registers[v.register].EachTensor {
			f.scope.Context().Adopt(t) // which may be a root, and so is released last
		}
		homes := v.homes
		f.registers[v.register], err = mapTensors(v.value, func(t *tensor.Tensor) (*tensor.Tensor, error) {
			h := homes[0]
			if homes = homes[1:]; h.weight != nil {
				return in.plan.store.view(h.weight, layoutOf(t))
			}
			return layoutOf(t).over(in.roots[h.slot.number])
		})
		if err != nil {
			return err
		}
	}
	return nil
}
