package idiom

import "github.com/aten/aten/expr"

// Match reports whether the instruction at some position in p computes the idiom.
// If so, it returns the position of the value that each of the idiom's inputs and scalars stands for.
func (id Idiom) Match(p *expr.Program, at uint16) (args []uint16, ok bool) {
	m := matcher{pattern: id.Program, code: p.Code}
	if !m.match(id.Program.Outputs[0].Value, at) {
		return nil, false
	}
	return m.args[:len(id.Program.Inputs)+len(id.Program.Params)], true
}

type matcher struct {
	pattern *expr.Program
	code    []expr.Instr
	args    [MaxArgs]uint16
	bound   [MaxArgs]bool
}

func (m *matcher) match(patternAt, at uint16) bool {
	want, got := m.pattern.Code[patternAt], m.code[at]
	switch arg := int(want.Imm); {
	case want.Type != got.Type:
		return false
	case want.Op == expr.Load:
		return m.bind(arg, at)
	case want.Op == expr.Param:
		return m.bind(len(m.pattern.Inputs)+arg, at)
	case want.Op != got.Op || want.Imm != got.Imm:
		return false
	}
	for i := range want.Op.Arity() {
		if !m.match(want.Args[i], got.Args[i]) {
			return false
		}
	}
	return true
}

func (m *matcher) bind(arg int, at uint16) bool {
	if !m.bound[arg] {
		m.args[arg], m.bound[arg] = at, true
	}
	return m.args[arg] == at
}
