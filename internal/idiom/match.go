package idiom

import (
	"slices"

	"github.com/aten/aten/expr"
)

// A Match is where a program computes an idiom. Its values are positions in the program.
type Match struct {
	Args  []uint16 // what each of the idiom's inputs and scalars stands for
	Inner []uint16 // the results of its other instructions, but for constants and the last
}

// Match reports whether the instruction at some position in p computes the idiom.
// The arguments of a sum or a product may be in either order.
func (id Idiom) Match(p *expr.Program, at uint16) (Match, bool) {
	m := matcher{pattern: id.Program, code: p.Code}
	if !m.match(id.Program.Outputs[0].Value, at) {
		return Match{}, false
	}
	return Match{slices.Clone(m.args[:len(id.Program.Inputs)+len(id.Program.Params)]), m.visited[1:]}, true
}

type matcher struct {
	pattern *expr.Program
	code    []expr.Instr
	args    [MaxArgs]uint16
	bound   [MaxArgs]bool
	visited []uint16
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
	case want.Op == expr.Const:
		return true
	}
	m.visited = append(m.visited, at)
	before := *m
	if m.matchArgs(want, got) {
		return true
	}
	*m, got.Args[0], got.Args[1] = before, got.Args[1], got.Args[0]
	return (got.Op == expr.Add || got.Op == expr.Mul) && m.matchArgs(want, got)
}

func (m *matcher) matchArgs(want, got expr.Instr) bool {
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
