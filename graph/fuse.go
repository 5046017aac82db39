package graph

import (
	"slices"
	"sync"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// Bounds on a joined program, past which it would only run short of registers.
const (
	maxInstructions = 96
	maxInputs       = 8
	maxParams       = 16
)

// fuse joins s with the steps that make its inputs: with pointwise ones, and then as the epilogue of another.
func fuse(s *step) {
	for inlineOne(s, func(*backend.Pointwise) bool { return true }) {
	}
	becomeEpilogue(s)
}

// inlineFills gives s the scalars that its inputs were filled with, which is better than any buffer of constants.
func inlineFills(s *step) {
	for inlineOne(s, func(job *backend.Pointwise) bool { return len(job.In) == 0 }) {
	}
}

// inlineOne makes s compute one of its inputs itself, if a pointwise step that is wanted makes it and no work is repeated.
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
		if canFail(job) && !(once && covers(o)) || !once && !isFree(job, o.DType) {
			continue
		}
		if joined := inline(s.job, k, job); joined != nil {
			b := bufferOf(o)
			if s.set(joined); len(b.readers) == 0 {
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
	inner := maker.Map
	inner.In = make([]backend.Operand, len(maker.In))
	for i, o := range maker.In {
		if inner.In[i] = c.pull(o); o.Window > 0 && inner.In[i].Offset != o.Offset {
			return nil // its window would move
		}
	}
	job = backend.Clone(job)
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

// becomeEpilogue replaces s, if it is pointwise, with the latest step that makes one of its inputs and can finish with it.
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
		if finished := finishWith(p.job, job, k); finished != nil {
			best, joined = p, finished
		}
	}
	if best != nil {
		s.node, s.op = best.node, best.op
		s.set(joined)
		best.set(nil)
	}
}

// finishWith returns a copy of job whose epilogue goes on with next, which reads job's result as its input k, or nil.
func finishWith(job backend.Job, next *backend.Pointwise, k int) backend.Job {
	epilogue, out := lower.Finish(job)
	if epilogue == nil || !covers(out) || !covers(&next.In[k]) {
		return nil
	}
	c, ok := locate(out, &next.In[k])
	if !ok {
		return nil
	}
	outer, result := next.Map, c.pull(next.Out[0])
	outer.In = make([]backend.Operand, len(next.In))
	pulled := []*backend.Operand{&result}
	for i, o := range next.In {
		outer.In[i] = c.pull(o)
		pulled = append(pulled, &outer.In[i])
	}
	job = backend.Clone(job)
	epilogue, out = lower.Finish(job)
	if !cut(job, c.rejoin(pulled...)) || suits(job, out, out) && !suits(job, out, &result) {
		return nil
	}
	inner := *epilogue
	if inner.Program == nil {
		inner = backend.Map{Program: expr.Copy(rawType(job), out.DType), In: []backend.Operand{{}}}
	}
	if *epilogue, ok = compose(outer, k, inner); !ok {
		return nil
	}
	*out = result
	return job
}

// rawType returns the type in which a job that can have an epilogue computes: the wide type of its first input.
func rawType(job backend.Job) tensor.DType {
	read, _ := operandsOf(job)
	return read[0].DType.Wide()
}

// A wiring says how two programs are joined. The inputs of the result are those of inner, and then the others of outer.
type wiring struct {
	outer, inner *expr.Program
	inputs       [maxInputs]int8 // for each input of outer: its number in the result, or fromInner
}

const fromInner = -1

// compose returns outer with the result of inner in the place of input k, unless that would be too large.
func compose(outer backend.Map, k int, inner backend.Map) (m backend.Map, ok bool) {
	if len(outer.In) > maxInputs || len(outer.Program.Code)+len(inner.Program.Code) > maxInstructions ||
		len(outer.Params)+len(inner.Params) > maxParams {
		return m, false
	}
	w := wiring{outer: outer.Program, inner: inner.Program}
	m.In = append(make([]backend.Operand, 0, len(inner.In)+len(outer.In)-1), inner.In...)
	for i := range outer.In {
		o := &outer.In[i]
		at := slices.IndexFunc(m.In, func(other backend.Operand) bool { return same(o, &other) })
		if same(o, &outer.In[k]) {
			at = fromInner
		} else if at < 0 {
			at, m.In = len(m.In), append(m.In, *o)
		}
		w.inputs[i] = int8(at)
	}
	if len(m.In) > maxInputs {
		return m, false
	}
	m.Program, m.Params = w.program(), slices.Concat(inner.Params, outer.Params)
	return m, true
}

// wirings remembers the programs that were joined, which a new shape mostly needs again.
var wirings struct {
	sync.Mutex
	programs map[wiring]*expr.Program
}

func (w wiring) program() *expr.Program {
	wirings.Lock()
	defer wirings.Unlock()
	if wirings.programs == nil {
		wirings.programs = map[wiring]*expr.Program{}
	}
	if wirings.programs[w] == nil {
		wirings.programs[w] = w.build()
	}
	return wirings.programs[w]
}

func (w wiring) build() *expr.Program {
	var b expr.Builder
	var inputs []expr.Input
	for _, dtype := range w.inner.Inputs {
		inputs = append(inputs, b.Input(dtype))
	}
	for i, dtype := range w.outer.Inputs {
		if int(w.inputs[i]) == len(inputs) {
			inputs = append(inputs, b.Input(dtype))
		}
	}
	made := inlineProgram(&b, w.inner, func(i int, in expr.Instr, offset expr.Expr) expr.Expr {
		return read(inputs[i], in, offset)
	})
	results := inlineProgram(&b, w.outer, func(i int, in expr.Instr, offset expr.Expr) expr.Expr {
		if w.inputs[i] == fromInner {
			return made[0]
		}
		return read(inputs[w.inputs[i]], in, offset)
	})
	for i, x := range results {
		b.Store(x, w.outer.Outputs[i].DType)
	}
	return b.Program()
}

// inlineProgram adds p to b with new scalars, and with source giving the value of each instruction that reads input i.
func inlineProgram(
	b *expr.Builder, p *expr.Program, source func(i int, in expr.Instr, offset expr.Expr) expr.Expr,
) []expr.Expr {
	params := make([]expr.Expr, len(p.Params))
	for i, dtype := range p.Params {
		params[i] = b.Param(dtype)
	}
	return b.Inline(p, func(in expr.Instr, offset expr.Expr) expr.Expr {
		if in.Op == expr.Param {
			return params[in.Imm]
		}
		return source(int(in.Imm), in, offset)
	})
}

// read does to input what in does to its own.
func read(input expr.Input, in expr.Instr, offset expr.Expr) expr.Expr {
	if in.Op == expr.Gather {
		return input.Gather(offset)
	}
	return input.Load()
}
