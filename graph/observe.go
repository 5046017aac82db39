package graph

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/internal/lower"
)

// An Event is one job of a plan that has run.
type Event struct {
	Node string      // the node that it came from, or one of those if it joins several
	Job  backend.Job // valid until the observer returns
	Time time.Duration
}

type observerKey struct{}

// WithObserver returns a context under which runs report each job of their plans. They wait
// for the device after each, which on a GPU takes longer than many jobs do.
func WithObserver(ctx context.Context, observe func(Event)) context.Context {
	return context.WithValue(ctx, observerKey{}, observe)
}

func observerOf(ctx context.Context) func(Event) {
	observe, _ := ctx.Value(observerKey{}).(func(Event))
	return observe
}

func (in *instance) runObserved(ctx context.Context, calls *dispatch.Context, observe func(Event)) error {
	in.patch()
	for i, t := range in.plan.tasks {
		start := time.Now()
		if err := in.runTask(ctx, calls, i); err != nil {
			return err
		}
		if err := in.plan.store.device.Synchronize(); err != nil {
			return err
		}
		observe(Event{t.node.name, in.jobs[i], time.Since(start)})
	}
	return nil
}

// String describes the job: its primitive, its operands, with strides unless they are row-major, and its program.
func (e Event) String() string {
	words := []string{backend.PrimitiveOf(e.Job).String()}
	m := mapOf(e.Job)
	read, written := operandsOf(e.Job)
	if m == nil {
		if m, _ = lower.Finish(e.Job); m != nil {
			read = read[:len(read)-len(m.In)]
		}
	}
	words = append(appendOperands(words, read), "->")
	words = appendOperands(words, written)
	if m != nil && m.Program != nil {
		var names []string
		for _, in := range m.Program.Code {
			if in.Op.Arity() > 0 {
				names = append(names, in.Op.String())
			}
		}
		words = append(words, "{"+strings.Join(names, " ")+"}")
	}
	return strings.Join(words, " ")
}

func appendOperands(words []string, operands []*backend.Operand) []string {
	for _, o := range operands {
		switch text := fmt.Sprintf("%v%v", o.DType, o.Sizes); {
		case !o.Present():
		case o.Packed:
			words = append(words, text+"/packed")
		case o.IsContiguous():
			words = append(words, text)
		default:
			words = append(words, fmt.Sprintf("%s/%v", text, o.Strides))
		}
	}
	return words
}
