package graph

import (
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// fuse joins s with the steps that make its inputs: with pointwise ones, into a known
// pattern, or as the epilogue of another. It takes the steps before it to have been fused.
func fuse(s *step) {
	for inlineOne(s, func(*backend.Pointwise) bool { return true }) {
	}
	recognizeRMSNorm(s)
	recognizeAttention(s)
	becomeEpilogue(s)
}

// inlineFills gives s the scalars that its inputs were filled with, which is better than any buffer of constants.
func inlineFills(s *step) {
	for inlineOne(s, func(job *backend.Pointwise) bool { return len(job.In) == 0 }) {
	}
}

// inlineOne makes s compute one of its inputs itself, if a pointwise step that
// is wanted makes it and no work is repeated.
func inlineOne(s *step, wanted func(*backend.Pointwise) bool) bool {
	m := mapOf(s.job)
	for k := 0; m != nil && k < len(m.In); k++ {
		o := &m.In[k]
		p := producer(o, s)
		job := p.pointwise()
		if job == nil || !wanted(job) || !p.canWaitFor(s) {
			continue
		}
		made, used := tensor.Numel(job.Out[0].Sizes), tensor.Numel(o.Sizes)
		once := s.onlyReader(o) && used <= made
		checked := !canFail(job) || once && covers(o) // every element still is
		if !checked || !once && !isFree(job, o.DType) {
			continue
		}
		if joined := inline(s.job, k, job); joined != nil {
			if s.set(joined); !isNeeded(o) {
				p.set(nil)
			}
			return true
		}
	}
	return false
}

// isFree reports whether computing job costs no more than loading its result, which has the given dtype.
func isFree(job *backend.Pointwise, dtype tensor.DType) bool {
	if len(job.Program.Code) > 1 {
		return false
	}
	return len(job.In) == 0 || job.In[0].DType.Size() <= dtype.Size() && slices.Contains(job.In[0].Strides, 1) &&
		widestWithin(&job.In[0], 1) == len(job.In[0].Sizes)-1
}

// inline returns a copy of job that computes its input k as maker does, or nil.
func inline(job backend.Job, k int, maker *backend.Pointwise) backend.Job {
	c, ok := locate(&mapOf(job).In[k], &maker.Out[0])
	if !ok {
		return nil
	}
	inner := c.pullMap(maker.Map)
	for i, o := range maker.In {
		if o.Window > 0 && inner.In[i].Offset != o.Offset {
			return nil // its window would move
		}
	}
	job = backend.ShallowClone(job)
	cut(job, c.pieces)
	m := mapOf(job)
	if *m, ok = compose(*m, k, inner); !ok {
		return nil
	}
	if _, sized := job.(*backend.Pointwise); len(m.In) == 0 && !sized {
		return nil // a reduction takes its sizes from its inputs
	}
	return job
}

// inlineHalves makes s compute an input of which two pointwise steps make a half each, as a cat does. It
// then works on both halves at once, with an output for each. Rotary position embeddings have this form.
func inlineHalves(s *step) {
	job := s.pointwise()
	for k := 0; job != nil && k < len(job.In); k++ {
		o := &job.In[k]
		b := bufferOf(o)
		if b == nil || b.kind != temporary || len(b.writers) != 2 || b.writtenAfter(s) || !covers(o) ||
			!s.onlyReader(o) || job.Program.Uses(expr.Gather) || !s.canWaitFor(s) {
			continue
		}
		first, second := half(s, k, b.writers[0]), half(s, k, b.writers[1])
		if first == nil || second == nil || !slices.Equal(first.Out[0].Sizes, second.Out[0].Sizes) ||
			2*tensor.Numel(first.Out[0].Sizes) != tensor.Numel(o.Sizes) ||
			!apart(b.writers[0].written[0], b.writers[1].written[0]) {
			continue
		}
		if both, ok := compose(second.Map, beside, first.Map); ok {
			s.set(&backend.Pointwise{Map: both, Out: append(first.Out, second.Out...)})
			for _, w := range slices.Clone(b.writers) {
				w.set(nil)
			}
			return
		}
	}
}

// half returns the job of s for just the elements of its input k that maker writes, with those inlined, or nil.
func half(s *step, k int, maker *step) *backend.Pointwise {
	job := s.pointwise()
	if maker.pointwise() == nil || !maker.canWaitFor(s) {
		return nil
	}
	inner := backend.ShallowClone(maker.pointwise())
	c, ok := locate(&inner.Out[0], &job.In[k])
	if !ok {
		return nil
	}
	cut(inner, c.pieces)
	part := &backend.Pointwise{Map: c.pullMap(job.Map), Out: []backend.Operand{c.pull(job.Out[0])}}
	if part.Map, ok = compose(part.Map, k, inner.Map); !ok {
		return nil
	}
	return part
}

// becomeEpilogue replaces s, if it is pointwise, with the latest step that makes
// one of its inputs and can finish with it.
func becomeEpilogue(s *step) {
	job := s.pointwise()
	if job == nil || canFail(job) || job.Program.Uses(expr.Gather) || job.Program.Uses(expr.Index) || !s.canWaitFor(s) {
		return
	}
	var best *step
	var joined backend.Job
	for k := range job.In {
		o := &job.In[k]
		p := producer(o, s)
		if p == nil || len(p.written) > 1 || best != nil && best.at > p.at || !s.onlyReader(o) || !p.canWaitFor(s) {
			continue
		}
		if finished := finishWith(p, job, k); finished != nil {
			best, joined = p, finished
		}
	}
	if best != nil {
		s.node, s.op = best.node, best.op
		s.set(joined)
		best.set(nil)
	}
}

// finishWith returns a copy of the job of s whose epilogue goes on with next, or nil. Its result is input k of next.
func finishWith(s *step, next *backend.Pointwise, k int) backend.Job {
	job := s.job
	epilogue, out := lower.Finish(job)
	if epilogue == nil || !covers(out) || !covers(&next.In[k]) {
		return nil
	}
	c, ok := locate(out, &next.In[k])
	if !ok {
		return nil
	}
	outer, result := c.pullMap(next.Map), c.pull(next.Out[0])
	pulled := []*backend.Operand{&result}
	for i := range outer.In {
		pulled = append(pulled, &outer.In[i])
	}
	job = backend.ShallowClone(job)
	epilogue, out = lower.Finish(job)
	if !cut(job, c.rejoin(pulled...)) || suits(job, out, out) && !suits(job, out, &result) {
		return nil
	}
	inner := *epilogue
	if inner.Program == nil {
		raw := s.read[0].DType.Wide() // in which such jobs compute
		inner = backend.Map{Program: expr.Copy(raw, out.DType), In: []backend.Operand{{}}}
	}
	if *epilogue, ok = compose(outer, k, inner); !ok {
		return nil
	}
	*out = result
	return job
}
