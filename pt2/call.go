package pt2

import (
	"fmt"

	"github.com/aten/aten"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/scope"
	"github.com/aten/aten/tensor"
	"github.com/aten/aten/with"
)

// A call is a node that calls an operator.
type call struct {
	op      *dispatch.Operator
	number  int       // its place among the nodes, from 1
	args    []operand // one for each argument of the schema
	results []operand
	probed  bool // findBases has run

	convert tensor.DType // what float arguments are turned into, or zero
	narrow  tensor.DType // what float32 weights were loaded as, or zero
}

// usualArgs is how many arguments fit on the stack.
const usualArgs = 12

// run is the call's graph.Call.
func (c *call) run(s *scope.Scope, in, out []dispatch.Value) error {
	var room [usualArgs]dispatch.Value
	args := fillAll(room[:0], c.args, in)
	if c.op.Traits()&dispatch.NumbersAsTensors == 0 {
		c.wrapNumbers(s, args)
	}
	if c.convert != 0 {
		c.cast(s, args, c.convert)
	}
	results, err := s.Context().Invoke(c.op, args)
	if err != nil && c.narrow != 0 {
		results, err = c.reconcile(s, args, err)
	}
	if err != nil {
		return err
	}
	for i, want := range c.results {
		switch {
		case i >= len(results):
			if want.value != nil || len(want.items) > 0 {
				return fmt.Errorf("%w: %v has only %d results", ErrFormat, c.op, len(results))
			}
		case want.value != nil:
			out[0], out = results[i], out[1:]
		case want.list != dispatch.KindNone:
			list := results[i].Tensors()
			if len(list) != len(want.items) {
				return fmt.Errorf("%w: %v gave %d tensors, and %d at export",
					aten.ErrShape, c.op, len(list), len(want.items))
			}
			for k, item := range want.items {
				if item.value != nil {
					out[0], out = dispatch.Tensor(list[k]), out[1:]
				}
			}
		}
	}
	return nil
}

// wrapNumbers makes 0-dim tensors of the numbers that Python passed where the operator takes only tensors.
func (c *call) wrapNumbers(s *scope.Scope, args []dispatch.Value) {
	for i, v := range args {
		number := v.Scalar()
		if !number.Valid() || c.op.Schema().Args[i].Type.Kind() != dispatch.KindTensor {
			continue
		}
		dtype, device := min(number.DType(), tensor.Float32), tensor.CPU
		for _, other := range args {
			for t := range other.EachTensor {
				if device = t.Device(); t.DType().Category() == dtype.Category() {
					dtype = t.DType()
				}
			}
		}
		args[i] = dispatch.Tensor(s.ScalarTensor(number, with.DType(dtype), with.Device(device.String())))
	}
}
