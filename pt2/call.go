package pt2

import (
	"errors"
	"fmt"
	"slices"
	"strings"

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

	autocast tensor.DType // what an autocast region turns float arguments into, or zero
	narrow   tensor.DType // what float32 weights were loaded as, or zero
}

// run is the call's graph.Call.
func (c *call) run(s *scope.Scope, in, out []dispatch.Value) error {
	args := fillAll(c.args, in)
	if c.op.Traits()&dispatch.NumbersAsTensors == 0 {
		c.wrapNumbers(s, args)
	}
	if c.autocast != 0 {
		c.cast(s, args, c.autocast)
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

// autocastDType returns what a call in an autocast region must convert its arguments to, or zero.
//
// The archive holds no casts there, but it has the dtype of each result, which shows what autocast did
// on whichever device the model was exported on. Only a norm takes float32 weights beside a 16-bit input.
func autocastDType(c *call, result tensor.DType) tensor.DType {
	schema := c.op.Schema()
	aliased := slices.ContainsFunc(schema.Args, func(a dispatch.Argument) bool { return a.Alias != "" })
	if aliased || !autocastable(result) || strings.HasSuffix(schema.Name, "_norm") && result.IsHalf() {
		return 0
	}
	return result
}

func autocastable(dtype tensor.DType) bool { return dtype.IsHalf() || dtype == tensor.Float32 }

// cast converts the float tensors that the call only reads. A 0-dim one takes no part in promotion, and stays.
func (c *call) cast(s *scope.Scope, args []dispatch.Value, dtype tensor.DType) {
	for i, a := range c.op.Schema().Args {
		args[i] = args[i].MapTensors(func(t *tensor.Tensor) *tensor.Tensor {
			if a.Written || t.Dim() == 0 || t.DType() == dtype || !autocastable(t.DType()) {
				return t
			}
			return s.ToCopy(t, with.DType(dtype))
		})
	}
}

// reconcile repeats a call that failed because narrowed weights brought 16-bit values to it. An operator that
// wants one dtype gets the narrow one, or that of what it writes; a number that does not fit gets float32.
func (c *call) reconcile(s *scope.Scope, args []dispatch.Value, err error) ([]dispatch.Value, error) {
	dtype := c.narrow
	for i, a := range c.op.Schema().Args {
		if t := args[i].Tensor(); a.Written && t != nil {
			dtype = t.DType()
		}
	}
	switch {
	case errors.Is(err, aten.ErrOverflow):
		dtype = tensor.Float32
	case !errors.Is(err, aten.ErrDType) || !autocastable(dtype):
		return nil, err
	}
	c.cast(s, args, dtype)
	return s.Context().Invoke(c.op, args)
}
