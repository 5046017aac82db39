package matrix

import (
	"math"
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/micro"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

// maxLinks is the length of the longest chain.
const maxLinks = 6

// A chain is an epilogue that the kernel can apply in registers: each link
// combines the result so far with one input or scalar. It covers biases, scales, residuals and clamps.
type chain struct {
	links []link
	ok    bool // the program is a chain
}

type link struct {
	op      micro.Op   // as for an operand that has one element for each row
	operand expr.Instr // a Load, a Param or a Const
}

var chains expr.Memo[chain]

var linkOps = map[expr.Op]micro.Op{
	expr.Add: micro.Shift, expr.Mul: micro.Scale, expr.Max: micro.AtLeast, expr.Min: micro.AtMost,
}

// chainOf recognises a program as a chain.
func chainOf(p *expr.Program) chain {
	links, ok := linksTo(p, p.Outputs[0].Value)
	return chain{links, ok && len(links) <= maxLinks}
}

// linksTo returns the links that lead from the result to a value.
func linksTo(p *expr.Program, value uint16) ([]link, bool) {
	in := p.Code[value]
	if in.Op == expr.Load {
		return nil, in.Imm == 0
	}
	ops, operands := []micro.Op{linkOps[in.Op]}, slices.Clone(in.Args[:2])
	if in.Op == expr.MulAdd {
		ops, operands = []micro.Op{micro.Scale, micro.Shift}, append(operands, in.Args[2])
	} else if _, ok := linkOps[in.Op]; !ok {
		return nil, false
	}
	if isLeaf(p, operands[0]) {
		operands[0], operands[1] = operands[1], operands[0]
	}
	var last []link
	for i, op := range ops {
		if !isLeaf(p, operands[i+1]) {
			return nil, false
		}
		last = append(last, link{op, p.Code[operands[i+1]]})
	}
	links, ok := linksTo(p, operands[0])
	return append(links, last...), ok
}

// isLeaf reports whether the kernel can read a value straight from memory.
func isLeaf(p *expr.Program, value uint16) bool {
	in := p.Code[value]
	return in.Op == expr.Const || in.Op == expr.Param || in.Op == expr.Load && in.Imm > 0 && p.Inputs[in.Imm] == in.Type
}

// scalar returns the bits of an operand that is not a Load.
func (l *link) scalar(e *backend.Epilogue) uint64 {
	if l.operand.Op == expr.Param {
		return e.Params[l.operand.Imm].Bits(l.operand.Type)
	}
	return l.operand.Imm
}

// fits reports whether the kernel can take the link's operand in this job, whose columns run along a dimension.
func (l *link) fits(e *backend.Epilogue, cols int) bool {
	bound := l.op == micro.AtLeast || l.op == micro.AtMost
	if l.operand.Op == expr.Load {
		return !bound && e.In[l.operand.Imm].Strides[cols] <= 1
	}
	if !bound {
		return true
	}
	return !math.IsNaN(tensor.ScalarFromBits(l.operand.Type, l.scalar(e)).Float())
}
