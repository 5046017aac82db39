package graph

import (
	"fmt"
	"slices"

	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/scope"
	"github.com/aten/aten/tensor"
)

// A frame is the state of one pass through a graph. It has its own handle on each tensor in its registers.
type frame struct {
	graph     *Graph
	registers []dispatch.Value
	scope     *scope.Scope // of the nodes
	// constant gives a handle on a constant, which stays valid until the scope is closed.
	constant func(f *frame, number int) (*tensor.Tensor, error)
	scratch  []dispatch.Value
}

// Run makes the graph's calls one by one through s, which owns the tensors among the results.
func (g *Graph) Run(s *scope.Scope, inputs ...dispatch.Value) ([]dispatch.Value, error) {
	f := g.newFrame(s, make([]dispatch.Value, g.width))
	defer f.close()
	if err := f.setInputs(inputs); err != nil {
		return nil, err
	}
	for i := range g.nodes {
		if err := f.step(i); err != nil {
			return nil, err
		}
	}
	return f.results(s)
}

// newFrame returns a frame over empty registers, whose calls obey the modes and rules of s.
func (g *Graph) newFrame(s *scope.Scope, registers []dispatch.Value) *frame {
	return &frame{graph: g, registers: registers, scope: (*scope.Scope)(s.Context().Fork())}
}

func (f *frame) close() {
	for r := range f.registers {
		f.clear(Ref(r))
	}
	f.scope.Close()
}

func (f *frame) setInputs(inputs []dispatch.Value) error {
	if len(inputs) != f.graph.inputs {
		return fmt.Errorf("%w: got %d inputs, and the graph takes %d",
			dispatch.ErrArgument, len(inputs), f.graph.inputs)
	}
	for i, v := range inputs {
		if err := f.set(Ref(i), v); err != nil {
			return fmt.Errorf("input %d: %w", i, err)
		}
	}
	return nil
}

// set stores v, with new handles, in a register that is empty.
func (f *frame) set(r Ref, v dispatch.Value) (err error) {
	f.registers[r], err = mapTensors(v, (*tensor.Tensor).Alias)
	return err
}

func (f *frame) clear(r Ref) {
	release(f.registers[r])
	f.registers[r] = dispatch.Value{}
}

// get returns the value of a register or a constant. It stays valid until the frame's scope is closed.
func (f *frame) get(r Ref) (dispatch.Value, error) {
	if r.isConstant() {
		t, err := f.constant(f, int(^r))
		return dispatch.Tensor(t), err
	}
	return f.registers[r], nil
}

// step makes the call of one node, and releases what that made on the way.
func (f *frame) step(i int) error {
	defer f.scope.Close()
	return f.call(&f.graph.nodes[i])
}

func (f *frame) call(n *node) (err error) {
	f.scratch = slices.Grow(f.scratch[:0], len(n.in)+len(n.out))[:len(n.in)+len(n.out)]
	in, out := f.scratch[:len(n.in):len(n.in)], f.scratch[len(n.in):]
	clear(out)
	for k := 0; k < len(in) && err == nil; k++ {
		in[k], err = f.get(n.in[k])
	}
	if err == nil {
		err = n.call(f.scope, in, out)
	}
	if err == nil {
		err = f.scope.Err()
	}
	for k := 0; k < len(out) && err == nil; k++ {
		err = f.set(n.out[k], out[k])
	}
	if err != nil {
		return n.blame(err)
	}
	for _, r := range n.dying {
		f.clear(r)
	}
	return nil
}

func (n *node) blame(err error) error {
	if err == nil || n.name == "" {
		return err
	}
	return fmt.Errorf("node %s: %w", n.name, err)
}

// results returns the graph's outputs, with new handles that s owns.
func (f *frame) results(s *scope.Scope) ([]dispatch.Value, error) {
	results := make([]dispatch.Value, len(f.graph.outputs))
	for i, r := range f.graph.outputs {
		v, err := f.get(r)
		if err != nil {
			return nil, err
		}
		if results[i], err = mapTensors(v, (*tensor.Tensor).Alias); err != nil {
			return nil, err
		}
		for t := range results[i].EachTensor {
			s.Context().Adopt(t)
		}
	}
	return results, nil
}

// mapTensors returns v with the new handles that f makes of its tensors. If f fails, they are released.
func mapTensors(v dispatch.Value, f func(*tensor.Tensor) (*tensor.Tensor, error)) (_ dispatch.Value, err error) {
	v = v.MapTensors(func(t *tensor.Tensor) (mapped *tensor.Tensor) {
		if err == nil {
			mapped, err = f(t)
		}
		return mapped
	})
	if err != nil {
		release(v)
		return dispatch.Value{}, err
	}
	return v, nil
}

func release(v dispatch.Value) {
	for t := range v.EachTensor {
		t.Release()
	}
}
