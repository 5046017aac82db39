package graph

import (
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/internal/lower"
)

// optimize rewrites the steps of t as fewer and faster ones, with the same effect on what outlives a run.
func (t *trace) optimize() {
	t.rename()
	t.prune()
	eachStep(t.steps, inlineFills)
	t.number()
	eachStep(t.steps, readThroughCopy)
	eachStep(t.steps, fuse)
	if slices.ContainsFunc(t.steps, func(s *step) bool { return s.fresh }) {
		t.number()
	}
	eachStep(t.steps, inlineHalves)
	eachStep(t.steps, writeThroughCopy)
	eachStep(t.steps, tidy)
	eachStep(t.steps, putChannelsLast)
	eachStep(t.steps, stackRows)
	eachStep(t.steps, joinSiblings)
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
			if b.kind.isOwn() && len(b.writers) > 0 && covers(o) {
				first.next = &buffer{kind: b.kind, size: b.size}
				b.kind, b = temporary, first.next
			}
			o.Block = b
		}
		s.at = i
		s.link()
	}
	for _, v := range t.registers {
		for i, b := range v.buffers {
			v.buffers[i] = b.latest()
		}
	}
}

// prune drops the steps, and the optional outputs, that nothing needs. A step that can fail is needed.
func (t *trace) prune() {
	for _, s := range slices.Backward(t.steps) {
		s.dropIfUnread()
		switch s.job.(type) {
		case *backend.Norm, *backend.Pool, *backend.Reduce:
			if optional := s.written[1:]; len(optional) > 0 && !slices.ContainsFunc(optional, isNeeded) {
				s.edit(func() {
					for _, o := range optional {
						*o = backend.Operand{}
					}
				})
			}
		}
	}
	t.steps = slices.DeleteFunc(t.steps, func(s *step) bool { return s.job == nil })
}

// tidy takes away an epilogue that the job can do without.
func tidy(s *step) {
	epilogue, out := lower.Finish(s.job)
	if epilogue == nil || epilogue.Program == nil {
		return
	}
	in := s.read[0].DType
	if y := resultOf(epilogue); y.Op == expr.Load && y.Imm == 0 && (out.DType == in || out.DType == in.Wide()) {
		s.edit(func() { *epilogue = backend.Epilogue{} })
	} else if norm, ok := s.job.(*backend.Norm); ok {
		s.edit(func() { weighNorm(norm) })
	}
}
