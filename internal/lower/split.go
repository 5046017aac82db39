package lower

import (
	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
)

// split serves a job with two whose programs are shorter, and which meet in temporaries.
func (e Engine) split(job backend.Job) bool {
	if !e.has(backend.HasPointwise) || !e.has(backend.PrimitiveOf(job)) {
		return false
	}
	switch job := job.(type) {
	case *backend.Pointwise:
		return e.halve(job)
	case *backend.Reduce:
		if job.Program.IsCopy() {
			return false
		}
		dtype := job.Program.Outputs[0].DType
		mapped := []backend.Operand{e.Temp(dtype, job.In[0].Sizes...)}
		e.Run(&backend.Pointwise{Map: job.Map, Out: mapped})
		job.Map = backend.Map{Program: expr.Copy(dtype, dtype), In: mapped}
		e.Run(job)
		return true
	}
	return false
}

// halve runs the first half of a program's steps, and then the rest. Only the second job writes the outputs.
func (e Engine) halve(job *backend.Pointwise) bool {
	code := job.Program.Code
	var steps []int // the instructions that compute; the others are repeated where they are needed
	for at, in := range code {
		if in.Op.Arity() > 0 {
			steps = append(steps, at)
		}
	}
	if len(steps) < 2 {
		return false
	}
	cut := steps[len(steps)/2]

	first, second := newPart(job), newPart(job)
	second.carry = func(at int) (expr.Expr, bool) {
		if at >= cut || code[at].Op.Arity() == 0 {
			return expr.Expr{}, false
		}
		temp := e.Temp(code[at].Type, job.Out[0].Sizes...)
		first.store(at, temp)
		second.job.In = append(second.job.In, temp)
		return second.b.Input(temp.DType).Load(), true
	}
	for i, out := range job.Program.Outputs {
		second.store(int(out.Value), job.Out[i])
	}
	for _, at := range steps {
		if code[at].Op == expr.Check {
			second.value(at)
		}
	}
	for _, p := range []*part{first, second} {
		p.job.Program = p.b.Program()
		e.Run(&p.job)
	}
	return true
}

// A part is a job being built from some of the instructions of another.
type part struct {
	whole  *backend.Pointwise
	job    backend.Pointwise
	b      expr.Builder
	values map[int]expr.Expr
	inputs map[uint64]expr.Input
	carry  func(at int) (expr.Expr, bool) // gives the values that an earlier part computes
}

func newPart(whole *backend.Pointwise) *part {
	return &part{whole: whole, values: map[int]expr.Expr{}, inputs: map[uint64]expr.Input{}}
}

func (p *part) store(at int, out backend.Operand) {
	p.b.Store(p.value(at), out.DType)
	p.job.Out = append(p.job.Out, out)
}

// value returns instruction at of the whole, adding it and what it needs.
func (p *part) value(at int) expr.Expr {
	x, ok := p.values[at]
	if !ok && p.carry != nil {
		x, ok = p.carry(at)
	}
	if !ok {
		x = p.emit(p.whole.Program.Code[at])
	}
	p.values[at] = x
	return x
}

func (p *part) emit(in expr.Instr) expr.Expr {
	var args []expr.Expr
	for _, a := range in.Args[:in.Op.Arity()] {
		args = append(args, p.value(int(a)))
	}
	switch in.Op {
	case expr.Param:
		p.job.Params = append(p.job.Params, p.whole.Params[in.Imm])
		return p.b.Param(in.Type)
	case expr.Gather:
		return p.input(in.Imm).Gather(args[0])
	case expr.Load, expr.Index:
		return p.input(in.Imm).Load()
	}
	return p.b.Emit(in.Op, in.Type, in.Imm, args...)
}

func (p *part) input(n uint64) expr.Input {
	if _, ok := p.inputs[n]; !ok {
		p.inputs[n] = p.b.Input(p.whole.Program.Inputs[n])
		p.job.In = append(p.job.In, p.whole.In[n])
	}
	return p.inputs[n]
}
