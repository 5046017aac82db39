package graph

import (
	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

// A term is a value in a job's program, for matching against a pattern. The zero term matches nothing.
type term struct {
	m *backend.Map
	expr.Instr
}

// resultOf returns the first output of m, which may be nil or have no program.
func resultOf(m *backend.Map) term {
	if m == nil || m.Program == nil {
		return term{}
	}
	return term{m, m.Program.Code[m.Program.Outputs[0].Value]}
}

// arg returns argument i of t, if t is the operation op.
func (t term) arg(op expr.Op, i int) term {
	if t.Op != op {
		return term{}
	}
	return term{t.m, t.m.Program.Code[t.Args[i]]}
}

// input returns the operand that t loads, or nil.
func (t term) input() *backend.Operand {
	if t.Op != expr.Load {
		return nil
	}
	return &t.m.In[t.Imm]
}

// scalar returns the value of t, if it is a float that is the same for every element.
func (t term) scalar() (v float64, ok bool) {
	switch {
	case !t.Type.IsFloat():
		return 0, false
	case t.Op == expr.Const:
		return tensor.ScalarFromBits(t.Type, t.Imm).Float(), true
	case t.Op == expr.Param:
		return t.m.Params[t.Imm].To(t.Type).Float(), true
	case t.Op == expr.Cast:
		v, ok = t.arg(expr.Cast, 0).scalar()
		return tensor.FloatScalar(v).To(tensor.DType(t.Imm)).Float(), ok
	}
	return 0, false
}

// equals reports whether t is the scalar want.
func (t term) equals(want float64) bool {
	v, ok := t.scalar()
	return ok && v == want
}

// withScalar returns the two arguments of t, if it is the commutative op of some term and a scalar.
func (t term) withScalar(op expr.Op) (other term, v float64) {
	for i := range 2 {
		if v, ok := t.arg(op, i).scalar(); ok {
			return t.arg(op, 1-i), v
		}
	}
	return term{}, 0
}

// unrounded returns t without its conversions between floats.
func (t term) unrounded() term {
	for t.Type.IsFloat() && t.arg(expr.Cast, 0).Type.IsFloat() {
		t = t.arg(expr.Cast, 0)
	}
	return t
}

// source returns the step that makes what t loads in the job of reader, and the result of its own program, if any.
func (t term) source(reader *step) (*step, term) {
	if o := t.input(); o != nil {
		if p := producer(o, reader); p != nil && len(p.written) == 1 {
			return p, resultOf(mapOf(p.job))
		}
	}
	return nil, term{}
}
