package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aten/aten/expr"
	"github.com/aten/aten/internal/idiom"
	"github.com/aten/aten/tensor"
)

// idioms describes a routine for each idiom, and for those on Float32 also one for each 16-bit float.
func idioms() (routines []routine) {
	for _, id := range idiom.All() {
		p := id.Program
		types := p.Inputs[:1]
		if p.Inputs[0] == f32 {
			types = []tensor.DType{f32, f16, bf16}
		}
		for _, t := range types {
			dst := t
			if p.Outputs[0].DType == boolean {
				dst = boolean
			}
			r := routine{
				name:      id.Name + goNames[t],
				entry:     fmt.Sprintf("idioms[idiomKey{%q, tensor.%s}]", id.Name, goNames[t]),
				signature: pointwise, widest: t.Wide().Size(), unroll: 2,
				body: mapping(dst, id.Inputs(t), p.Params, func(args []value) value {
					return evaluate(p, args)
				}),
			}
			switch {
			case p.Uses(expr.Exp) || p.Uses(expr.Erf):
				r.unroll = 4
			case len(p.Inputs) > 3:
				r.unroll = 1 // a turn of each must fit in the frame, which may not grow the stack
			}
			routines = append(routines, r)
		}
	}
	return routines
}

// evaluate emits a program, given its inputs and then its scalars. Its Bool values are masks.
func evaluate(p *expr.Program, sources []value) value {
	k, values, masks := sources[0].k, make([]value, len(p.Code)), make([]mask, len(p.Code))
	for at, in := range p.Code {
		args := []value{values[in.Args[0]], values[in.Args[1]], values[in.Args[2]]}
		switch first := masks[in.Args[0]]; {
		case in.Op == expr.Load:
			values[at] = sources[in.Imm].to(in.Type)
		case in.Op == expr.Param:
			values[at] = sources[len(p.Inputs)+int(in.Imm)]
		case in.Op == expr.Const:
			values[at] = value{k: k, t: in.Type, bits: in.Imm}
		case in.Op == expr.Select:
			values[at] = first.choose(args[1], args[2])
		case in.Op == expr.Cast:
			one := k.constant(in.Type, tensor.IntScalar(1))
			values[at] = first.choose(one, one.number(0))
		case in.Op == expr.And && in.Type == boolean:
			masks[at] = first.and(masks[in.Args[1]])
		case in.Type == boolean:
			masks[at] = find(in.Op, args[0].t).compare(args[0], args[1])
		default:
			values[at] = find(in.Op, in.Type).f(args)
		}
	}
	if out := p.Outputs[0]; out.DType == boolean {
		return masks[out.Value].bools()
	}
	return values[p.Outputs[0].Value]
}

func find(op expr.Op, t tensor.DType) instruction {
	all := instructionList()
	return all[slices.IndexFunc(all, func(in instruction) bool {
		return strings.EqualFold(in.op, op.String()) && slices.Contains(in.types, t)
	})]
}
