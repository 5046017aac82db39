package graph

import (
	"context"
	"errors"

	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/scope"
	"github.com/aten/aten/tensor"
)

// ErrClosed is the error of running a program that was closed.
var ErrClosed = errors.New("closed")

// A Program is a graph on a device.
type Program struct {
	graph     *Graph
	constants []*tensor.Tensor
}

// Compile binds g to a device.
func Compile(g *Graph, _ *tensor.Pool, constants []*tensor.Tensor) *Program {
	return &Program{g, constants}
}

// Run runs the program.
func (p *Program) Run(_ context.Context, s *scope.Scope, inputs ...dispatch.Value) ([]dispatch.Value, error) {
	var all []dispatch.Value
	for i := range p.graph.inputs {
		if i < len(p.constants) && p.constants[i] != nil {
			all = append(all, dispatch.Tensor(p.constants[i]))
		} else {
			all, inputs = append(all, inputs[0]), inputs[1:]
		}
	}
	return p.graph.Run(s, all...)
}

// Close releases the constants.
func (p *Program) Close() {
	for _, t := range p.constants {
		t.Release()
	}
}
