package graph

import (
	"slices"
	"sync"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
)

// Bounds on a joined program, past which it would only run short of registers.
const (
	maxInstructions = 96
	maxInputs       = 8
	maxParams       = 16
)

// A wiring says how two programs are joined. The inputs of the result are those of inner, and then the others of outer.
type wiring struct {
	outer, inner *expr.Program
	inputs       [maxInputs]int8 // for each input of outer: its number in the result, or fromInner
	beside       bool            // the outputs of inner are stored too, and come first
}

const (
	fromInner = -1
	beside    = -1
)

// compose returns outer with the result of inner in the place of input k, unless that would be too large.
// If k is beside, neither program feeds the other, and the result has the outputs of both.
func compose(outer backend.Map, k int, inner backend.Map) (m backend.Map, ok bool) {
	if len(outer.In) > maxInputs || len(outer.Program.Code)+len(inner.Program.Code) > maxInstructions ||
		len(outer.Params)+len(inner.Params) > maxParams {
		return m, false
	}
	w := wiring{outer: outer.Program, inner: inner.Program, beside: k == beside}
	m.In = append(make([]backend.Operand, 0, len(inner.In)+len(outer.In)), inner.In...)
	for i := range outer.In {
		o := &outer.In[i]
		at := slices.IndexFunc(m.In, func(other backend.Operand) bool { return same(o, &other) })
		if !w.beside && same(o, &outer.In[k]) {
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
	if w.beside {
		b.Store(made[0], w.inner.Outputs[0].DType)
	}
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
