package pt2

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/graph"
	"github.com/aten/aten/pt2/internal/archive"
	"github.com/aten/aten/tensor"
)

// A value is an input of a graph or a result of a node.
type value struct {
	ref   graph.Ref
	meta  *archive.TensorMeta // nil for a number
	hint  dispatch.Value      // of an int: what it was at export, or None
	maker *call               // nil unless an operator gives it
	base  *value              // the argument of its maker that it is a view of, once findBases has looked

	source    *value // the result of origin, once that is known
	converted bool   // of an origin: some of its views come from conversions, and would be copies if its dtype changed
	writtenAt int    // of an origin: the number of the node after the last that writes to its storage, or 0
}

// An operand is an argument of a node: a literal, a value, or a list of those.
type operand struct {
	literal dispatch.Value
	value   *value
	list    dispatch.Kind // KindNone unless it is a list
	items   []operand
}

// asArgument returns o as a takes it. A list of one int stands for as
// many as the schema has, and a list of literals is made once and for all.
func (o operand) asArgument(a dispatch.Argument) operand {
	if o.list == dispatch.KindInts && len(o.items) == 1 && a.Type.Len > 1 && !strings.HasPrefix(a.Name, "dim") {
		o.items = slices.Repeat(o.items, a.Type.Len)
	}
	if len(o.appendValues(nil)) == 0 {
		literal, _ := o.fill(nil)
		return operand{literal: literal}
	}
	return o
}

// appendValues appends the values in o to dst.
func (o operand) appendValues(dst []*value) []*value {
	if o.value != nil {
		return append(dst, o.value)
	}
	for _, item := range o.items {
		dst = item.appendValues(dst)
	}
	return dst
}

func valuesOf(operands []operand) (values []*value) {
	for _, o := range operands {
		values = o.appendValues(values)
	}
	return values
}

// fill returns o in a run, where in starts with its values. It also returns the rest of in.
func (o *operand) fill(in []dispatch.Value) (dispatch.Value, []dispatch.Value) {
	switch o.list {
	case dispatch.KindTensors:
		return fillList(o.items, in, dispatch.Value.Tensor, dispatch.Tensors)
	case dispatch.KindInts:
		return fillList(o.items, in, dispatch.Value.Int, dispatch.Ints)
	case dispatch.KindFloats:
		return fillList(o.items, in, dispatch.Value.Float, dispatch.Floats)
	case dispatch.KindBools:
		return fillList(o.items, in, dispatch.Value.Bool, dispatch.Bools)
	}
	if o.value != nil {
		return in[0], in[1:]
	}
	return o.literal, in
}

func fillList[T any](
	items []operand, in []dispatch.Value, unbox func(dispatch.Value) T, box func([]T) dispatch.Value,
) (dispatch.Value, []dispatch.Value) {
	list := make([]T, len(items))
	for i := range items {
		var v dispatch.Value
		v, in = items[i].fill(in)
		list[i] = unbox(v)
	}
	return box(list), in
}

// fillAll is [operand.fill] for all arguments of a node, which it appends to args.
func fillAll(args []dispatch.Value, operands []operand, in []dispatch.Value) []dispatch.Value {
	for i := range operands {
		var v dispatch.Value
		v, in = operands[i].fill(in)
		args = append(args, v)
	}
	return args
}

// listKinds has the kind of Value for each kind of list in an archive.
var listKinds = map[string]dispatch.Kind{
	"as_tensors": dispatch.KindTensors, "as_optional_tensors": dispatch.KindTensors,
	"as_ints": dispatch.KindInts, "as_sym_ints": dispatch.KindInts,
	"as_floats": dispatch.KindFloats, "as_sym_floats": dispatch.KindFloats,
	"as_bools": dispatch.KindBools, "as_sym_bools": dispatch.KindBools,
}

var memoryFormats = map[int]tensor.MemoryFormat{
	1: tensor.Contiguous, 2: tensor.ChannelsLast, 3: tensor.ChannelsLast3D, 4: tensor.Preserve,
}

// operand decodes an argument. lookup gives the value with a name.
func (b *builder) operand(a archive.Arg, lookup func(name string) *value) operand {
	literal := func(v dispatch.Value) operand { return operand{literal: v} }
	if !b.countOperands(1) {
		return operand{}
	}
	if kind, isList := listKinds[a.Kind]; isList {
		items := decode[[]archive.Item](b, a)
		if b.operandCount+len(items) > maxOperands {
			b.countOperands(len(items))
			return operand{}
		}
		o := operand{list: kind, items: make([]operand, len(items))}
		for i, item := range items {
			o.items[i] = b.operand(item.As(strings.TrimSuffix(a.Kind, "s")), lookup)
		}
		return o
	}
	switch a.Kind {
	case "as_tensor":
		return operand{value: lookup(decode[struct{ Name string }](b, a).Name)}
	case "as_name":
		return operand{value: lookup(decode[string](b, a))}
	case "as_optional_tensor", "as_sym_int", "as_sym_float", "as_sym_bool":
		if inner := decode[archive.Arg](b, a); plainKinds[inner.Kind] {
			return b.operand(inner, lookup)
		}
	case "as_none":
		return operand{}
	case "as_int":
		return literal(dispatch.Int(decode[int](b, a)))
	case "as_float":
		return literal(dispatch.Float(float64(decode[archive.Float](b, a))))
	case "as_bool":
		return literal(dispatch.Bool(decode[bool](b, a)))
	case "as_string":
		return literal(dispatch.String(decode[string](b, a)))
	case "as_scalar_type":
		return literal(dispatch.DType(b.dtype(decode[archive.ScalarType](b, a))))
	case "as_memory_format":
		return literal(dispatch.MemoryFormat(memoryFormats[decode[int](b, a)]))
	case "as_layout":
		b.checkLayout(decode[int](b, a))
		return literal(dispatch.String("strided"))
	case "as_device":
		return literal(dispatch.Device(b.device))
	}
	b.refuse("arguments of kind " + a.Kind)
	return operand{}
}

// plainKinds are those that a symbolic or an optional argument may hold.
var plainKinds = map[string]bool{
	"as_tensor": true, "as_name": true, "as_none": true, "as_int": true, "as_float": true, "as_bool": true,
}

func decode[T any](b *builder, a archive.Arg) T {
	v, err := archive.Decode[T](a)
	b.fail(err)
	return v
}

func (b *builder) dtype(t archive.ScalarType) tensor.DType {
	dtype := t.DType()
	if dtype == 0 {
		b.refuse(fmt.Sprint("dtype ", t))
	}
	return dtype
}

func (b *builder) checkLayout(layout int) {
	if layout != archive.Strided {
		b.refuse("sparse and MKL-DNN layouts")
	}
}
