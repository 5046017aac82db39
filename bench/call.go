package main

import (
	"fmt"
	"slices"

	"github.com/aten/aten"
	"github.com/aten/aten/bench/internal/rows"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/tensor"
)

// A call is our side of a row: the operator, and its arguments on a device.
type call struct {
	scope    aten.Scope
	device   string
	op       *aten.Operator
	args     []aten.Value
	original *aten.Tensor // what the first argument is refilled from, or nil
	chained  bool         // each result is the next call's first argument
}

// newCall builds a row's arguments. The caller closes the call's scope.
func newCall(row *rows.Row, device string) (*call, error) {
	op, err := operatorOf(row.Op)
	if err != nil {
		return nil, err
	}
	pool, err := aten.Pool(device)
	if err != nil {
		return nil, err
	}
	c := &call{device: device, op: op, args: slices.Repeat([]aten.Value{dispatch.Omitted}, len(op.Schema().Args))}
	c.scope.ForbidFallback()
	for i, arg := range row.Args {
		if arg.Name != "" {
			i = op.Schema().Index(arg.Name)
		}
		if i < 0 || i >= len(c.args) {
			c.scope.Fail(fmt.Errorf("the arguments do not fit %v", op.Schema()))
			break
		}
		c.args[i] = c.value(arg, pool)
	}
	if row.Refill && c.scope.Err() == nil {
		c.original = c.scope.Clone(c.args[0].Tensor())
	}
	if err := c.scope.Err(); err != nil {
		c.scope.Close()
		return nil, err
	}
	return c, nil
}

func (c *call) value(arg rows.Arg, pool *tensor.Pool) aten.Value {
	switch arg.Kind {
	case rows.KindBool:
		return dispatch.Bool(arg.Int != 0)
	case rows.KindInt:
		return dispatch.Int(arg.Int)
	case rows.KindFloat:
		return dispatch.Float(arg.Float)
	case rows.KindString:
		return dispatch.String(arg.Text)
	case rows.KindDType:
		dtype, err := tensor.ParseDType(arg.Text)
		c.scope.Fail(err)
		return dispatch.DType(dtype)
	case rows.KindDevice:
		return dispatch.Device(pool.Device())
	case rows.KindTensor:
		return dispatch.Tensor(c.scope.Adopt(arg.Tensor.Make(pool)))
	case rows.KindList:
		items := make([]aten.Value, len(arg.List))
		for i, item := range arg.List {
			items[i] = c.value(item, pool)
		}
		return dispatch.ValueOf(items)
	}
	return aten.Value{}
}

// once makes the call, and waits for the device. The results last until they are given to release.
func (c *call) once() ([]aten.Value, error) {
	results, err := c.scope.Context().Invoke(c.op, c.args)
	if err != nil {
		return nil, err
	}
	return slices.Clone(results), aten.Synchronize(c.device)
}

// release releases the results that are not arguments.
func (c *call) release(results []aten.Value) {
	returns := c.op.Schema().Returns
	for i := range results {
		switch r := &results[i]; {
		case returns[i].Written:
		case r.Kind() == dispatch.KindTensor:
			r.Tensor().Release()
		case r.Kind() == dispatch.KindTensors:
			for _, t := range r.Tensors() {
				t.Release()
			}
		}
	}
}

// canChain reports whether the result can take the place of the first argument.
func (c *call) canChain(results []aten.Value) bool {
	if len(results) != 1 || results[0].Kind() != dispatch.KindTensor || c.args[0].Kind() != dispatch.KindTensor {
		return false
	}
	x, y := c.args[0].Tensor(), results[0].Tensor()
	return !c.op.Schema().Returns[0].Written && x.DType().IsFloat() && x.DType() == y.DType() &&
		slices.Equal(x.Sizes(), y.Sizes())
}

// loop makes calls, releases their results, and waits once.
func (c *call) loop(calls int) error {
	if c.chained {
		return c.chain(calls)
	}
	context := c.scope.Context()
	for range calls {
		if c.original != nil {
			c.scope.CopyInPlace(c.args[0].Tensor(), c.original)
		}
		results, err := context.Invoke(c.op, c.args)
		if err != nil {
			return err
		}
		c.release(results)
	}
	return aten.Synchronize(c.device)
}

func (c *call) chain(calls int) error {
	args := slices.Clone(c.args)
	var last *aten.Tensor
	for range calls {
		results, err := c.scope.Context().Invoke(c.op, args)
		if err != nil {
			return err
		}
		last.Release()
		args[0], last = results[0], results[0].Tensor()
	}
	last.Release()
	return aten.Synchronize(c.device)
}

// traffic returns the bytes that a call must read and write.
func traffic(row *rows.Row, results []aten.Value) int {
	bytes := 0
	for _, o := range row.Operands() {
		if o.Read() {
			bytes += tensor.Numel(o.Sizes) * o.DType.Size()
		}
	}
	for _, result := range results {
		for t := range result.EachTensor {
			bytes += t.Numel() * t.DType().Size()
		}
	}
	return bytes
}
