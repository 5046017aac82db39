// Package graph runs a list of operator calls as fused and replayed jobs, on any backend.
//
// [Capture] does so for a Go function, and a [Builder] with [Compile] for calls from elsewhere, such as a file.
//
// The first run with each signature of inputs (dtypes, layouts, aliasing and numbers) traces the calls on a
// stand-in for the device, which lists the jobs that shared code asks for. Those are folded, joined and given their
// places in memory, and later runs replay the resulting plan. A node that reads data, or that needs a
// backend's own kernel or the fallback, runs as it is, between two plans.
package graph

import (
	"slices"

	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/scope"
)

// A Ref names a value of a graph that is being built.
type Ref int

// A Call is the work of one node: it fills out from in, by calling operators through s. Which calls it makes
// may depend on anything about in, and on nothing else. Its tensors, results included, stay owned by s or the caller.
type Call func(s *scope.Scope, in, out []dispatch.Value) error

// A Builder assembles a [Graph]. The zero Builder is ready to use.
type Builder struct {
	values int
	inputs []Ref
	nodes  []node
}

// A Graph is a list of nodes. It does not change, and is safe for concurrent use.
type Graph struct {
	inputs  int // they have the first registers
	nodes   []node
	outputs []Ref
	width   int // how many registers a run needs
}

// A node of a Graph refers to registers, which values share if their lifetimes do not meet.
// In the graph of a [Program] it also reads constants: a negative Ref r stands for the one numbered ^r.
type node struct {
	name    string
	call    Call
	in, out []Ref
	dying   []Ref // the registers that nothing reads afterwards
}

// Input declares the next input.
func (b *Builder) Input() Ref {
	b.inputs = append(b.inputs, Ref(b.values))
	b.values++
	return Ref(b.values - 1)
}

// Node adds a call with the given number of results, and returns those. Errors and listings use its name.
func (b *Builder) Node(name string, in []Ref, results int, call Call) []Ref {
	out := make([]Ref, results)
	for i := range out {
		out[i] = Ref(b.values)
		b.values++
	}
	b.nodes = append(b.nodes, node{name: name, call: call, in: slices.Clone(in), out: out})
	return slices.Clone(out)
}

// Graph returns what was built, with the given outputs.
func (b *Builder) Graph(outputs ...Ref) *Graph {
	last := make([]int, b.values) // the last node that needs each value
	for i, n := range b.nodes {
		for _, v := range slices.Concat(n.in, n.out) {
			last[v] = i
		}
	}
	for _, v := range outputs {
		last[v] = len(b.nodes)
	}

	g := &Graph{inputs: len(b.inputs), width: len(b.inputs)}
	register := make([]Ref, b.values)
	registers := func(values []Ref) []Ref {
		mapped := make([]Ref, len(values))
		for i, v := range values {
			mapped[i] = register[v]
		}
		return mapped
	}
	for i, v := range b.inputs {
		register[v] = Ref(i)
	}
	var free []Ref
	for i, n := range b.nodes {
		for _, v := range n.out {
			if len(free) == 0 {
				free = append(free, Ref(g.width))
				g.width++
			}
			register[v], free = free[len(free)-1], free[:len(free)-1]
		}
		placed := node{name: n.name, call: n.call, in: registers(n.in), out: registers(n.out)}
		for _, v := range slices.Concat(n.in, n.out) {
			if last[v] == i {
				last[v] = -1
				if placed.dying = append(placed.dying, register[v]); int(register[v]) >= g.inputs {
					free = append(free, register[v])
				}
			}
		}
		g.nodes = append(g.nodes, placed)
	}
	g.outputs = registers(outputs)
	return g
}

// withConstants returns g without the inputs that are bound, which become constants of the same numbers.
func (g *Graph) withConstants(bound []binding) *Graph {
	h := &Graph{nodes: make([]node, len(g.nodes))}
	renamed := make([]Ref, g.width)
	for r := range renamed {
		if r < g.inputs && bound[r].weight != nil {
			renamed[r] = ^Ref(r)
			continue
		}
		if renamed[r], h.width = Ref(h.width), h.width+1; r < g.inputs {
			h.inputs++
		}
	}
	var lists slab[Ref] // side by side, since a trace meets them with a cold cache
	rename := func(refs []Ref) []Ref {
		list := lists.take(len(refs))
		for i, r := range refs {
			list[i] = renamed[r]
		}
		return list
	}
	for i, n := range g.nodes {
		n.in, n.out, n.dying = rename(n.in), rename(n.out), slices.DeleteFunc(rename(n.dying), Ref.isConstant)
		h.nodes[i] = n
	}
	h.outputs = rename(g.outputs)
	return h
}

func (r Ref) isConstant() bool { return r < 0 }
