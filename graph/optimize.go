package graph

import (
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
)

// optimize rewrites the steps of t as fewer and faster ones, with the same effect on what outlives a run.
func (t *trace) optimize() {
	t.rename()
	t.prune()
	eachStep(t.steps, inlineFills)
	t.number()
	eachStep(t.steps, readThroughCopy)
	eachStep(t.steps, fuse)
	eachStep(t.steps, writeThroughCopy)
	eachStep(t.steps, putChannelsLast)
	t.prune()
}

// rename gives a new buffer to each step that overwrites all of one, so that
// most in-place calls end as steps with results of their own. It links the steps.
func (t *trace) rename() {
	for i, s := range t.steps {
		for _, o := range s.read {
			o.Block = bufferOf(o).latest()
		}
		for _, o := range s.written {
			first, b := bufferOf(o), bufferOf(o).latest()
			if b.kind <= result && len(b.writers) > 0 && covers(o) {
				first.next = &buffer{kind: b.kind, size: b.size}
				b.kind, b = temporary, first.next
			}
			o.Block = b
		}
		s.at = i
		s.link(s.read, s.written)
	}
	for _, v := range t.registers {
		for i, b := range v.buffers {
			v.buffers[i] = b.latest()
		}
	}
}

// prune drops the steps, and the optional outputs, that nothing needs. A step that can fail is needed.
func (t *trace) prune() {
	needed := func(o *backend.Operand) bool { return bufferOf(o).kind != temporary || len(bufferOf(o).readers) > 0 }
	for _, s := range slices.Backward(t.steps) {
		if s.job == nil {
			continue
		}
		if !canFail(s.job) && !slices.ContainsFunc(s.written, needed) {
			s.set(nil)
			continue
		}
		switch job := s.job.(type) {
		case *backend.Norm, *backend.Pool, *backend.Reduce:
			if slices.ContainsFunc(s.written[1:], needed) || len(s.written) == 1 {
				continue
			}
			optional := s.written[1:]
			s.set(nil)
			for _, o := range optional {
				*o = backend.Operand{}
			}
			s.set(job)
		}
	}
	t.steps = slices.DeleteFunc(t.steps, func(s *step) bool { return s.job == nil })
}

func canFail(job backend.Job) bool {
	m := mapOf(job)
	return m != nil && m.Program.Uses(expr.Check)
}
