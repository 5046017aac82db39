package pt2

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/aten/aten"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/scope"
	"github.com/aten/aten/tensor"
	"github.com/aten/aten/with"
)

// This file converts the arguments of calls in autocast regions, and in models whose weights were narrowed.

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

// adaptToNarrowing keeps the call's literal numbers meaningful beside 16-bit values. A call with one that those
// cannot hold, such as an epsilon of 1e-12 or a mask's -1e9, works in float32.
func (c *call) adaptToNarrowing() {
	if c.op.Name() == "aten::scalar_tensor" && c.args[0].literal.Float() == -math.MaxFloat32 {
		least, _ := c.narrow.Limits() // a mask's fill must not become -Inf when it is narrowed later
		c.args[0].literal = dispatch.Scalar(least)
	}
	for i, a := range c.op.Schema().Args {
		number := c.args[i].literal.Scalar()
		isElement := a.Type.Elem == "Scalar" || a.Type.Elem == "Tensor" // and not a setting, such as a norm's eps
		if isElement && number.Valid() && !holds(c.narrow, number.Float()) {
			c.convert = tensor.Float32
		}
	}
}

// holds reports whether dtype has a value as near to v as its precision allows, or v is not finite.
func holds(dtype tensor.DType, v float64) bool {
	const precision = 0x1p-8 // that of bfloat16, the coarsest
	return !(math.Abs(tensor.FloatScalar(v).To(dtype).Float()-v) > precision*math.Abs(v))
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
