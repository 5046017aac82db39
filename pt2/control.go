package pt2

import (
	"fmt"

	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/graph"
	"github.com/aten/aten/pt2/internal/archive"
	"github.com/aten/aten/scope"
)

// control adds a higher-order operator, and reports whether it is supported.
func (r *region) control(name string, n *archive.Node) bool {
	switch args := argsOf(n); {
	case name == "wrap_with_set_grad_enabled" && len(args) >= 2:
		r.inline(n, args[1], args[2:], r.autocast)
	case name == "wrap_with_autocast" && len(args) >= 5:
		r.inline(n, args[4], args[5:], decode[bool](r.builder, args[2]))
	case name == "cond" && len(args) == 4:
		r.cond(n, args[0], [2]archive.Arg{args[2], args[1]}, args[3])
	default:
		return false
	}
	return true
}

// nested adds the nodes of a subgraph to into, on the given inputs, and returns its outputs.
func (r *region) nested(subgraph archive.Arg, into *graph.Builder, inputs []*value, autocast bool) []*value {
	if r.depth == maxDepth {
		r.fail(fmt.Errorf("%w: its graphs nest more than %d deep", ErrLimit, maxDepth))
		return nil
	}
	if !r.count(&r.subgraphText, subgraph.Len(), archive.MaxText, "bytes of subgraphs, counted at each level") {
		return nil
	}
	source := decode[struct{ Graph archive.Graph }](r.builder, subgraph).Graph
	inner := &region{r.builder, into, &source, map[string]*value{}, r.depth + 1, autocast}
	inner.name(source.Inputs, inputs)
	return inner.body()
}

// name gives values the names in args, by position.
func (r *region) name(args []archive.Arg, values []*value) {
	names := r.namesIn(args)
	if len(names) > len(values) && r.err == nil {
		r.malformed("a subgraph has %d values where %d are needed", len(values), len(names))
	}
	for i, name := range names[:min(len(names), len(values))] {
		r.names[name] = values[i]
	}
}

// namesIn returns the name of each value in args, and an empty one for each literal.
func (r *region) namesIn(args []archive.Arg) (names []string) {
	for _, a := range args {
		before := len(names)
		o := r.operand(a, func(name string) *value {
			names = append(names, name)
			return nil
		})
		if len(names) == before && o.list == dispatch.KindNone {
			names = append(names, "")
		}
	}
	return names
}

// inline adds the nodes of a subgraph in place of n.
func (r *region) inline(n *archive.Node, subgraph archive.Arg, operands []archive.Arg, autocast bool) {
	r.name(n.Outputs, r.nested(subgraph, r.into, r.flatten(r.operands(operands, r.lookup)), autocast))
}

// cond adds a choice between two subgraphs: that for false, and that for true. The predicate is
// read in a node of its own, so that the branch that is taken joins the plan of what follows.
func (r *region) cond(n *archive.Node, predicate archive.Arg, subgraphs [2]archive.Arg, operands archive.Arg) {
	choice := new(value)
	test := r.flatten(r.operands([]archive.Arg{predicate}, r.lookup))
	if len(test) != 1 {
		r.malformed("cond has %d predicates", len(test))
		return
	}
	r.add(label(n), test, []*value{choice}, func(s *scope.Scope, in, out []dispatch.Value) error {
		if out[0] = in[0]; in[0].Kind() == dispatch.KindTensor {
			out[0] = dispatch.Bool(s.IsNonzero(in[0].Tensor()))
		}
		return nil
	})

	shared := r.flatten(r.operands([]archive.Arg{operands}, r.lookup))
	var branches [2]*graph.Graph
	for i, subgraph := range subgraphs {
		var branch graph.Builder
		inputs := make([]*value, len(shared))
		for k, v := range shared {
			inputs[k] = &value{ref: branch.Input(), meta: v.meta, hint: v.hint}
		}
		outputs := r.nested(subgraph, &branch, inputs, r.autocast)
		if r.err != nil || len(r.unsupported) > 0 {
			continue
		}
		branches[i] = branch.Graph(refs(outputs)...)
		for k, v := range inputs {
			if v.written() {
				r.markWritten(shared[k])
			}
		}
	}
	var results []*value
	for _, name := range r.namesIn(n.Outputs) {
		results = append(results, r.define(name))
	}
	r.add(label(n), append([]*value{choice}, shared...), results,
		func(s *scope.Scope, in, out []dispatch.Value) error {
			branch := branches[0]
			if in[0].Bool() {
				branch = branches[1]
			}
			results, err := branch.Run(s, in[1:]...)
			copy(out, results)
			return err
		})
}
