package dispatch

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"strings"

	"github.com/aten/aten/tensor"
)

// A Keyword is an argument passed by name.
type Keyword struct {
	Name  string
	Value Value
}

// ValueOf converts a Go value: nil, a tensor, any number, bool or string, a [json.Number], a dtype, device,
// memory format, scalar or generator, a Value, or a slice or array of tensors, numbers or bools ([]any included).
// Anything else gives a Value that is an error when it is passed to an operator.
func ValueOf(x any) Value {
	switch x := x.(type) {
	case *tensor.Tensor:
		return Tensor(x)
	case int:
		return Int(x)
	case float64:
		return Float(x)
	case bool:
		return Bool(x)
	case nil:
		return Value{}
	case Value:
		return x
	case []int:
		return Ints(x)
	case []float64:
		return Floats(x)
	case []*tensor.Tensor:
		return Tensors(x)
	case string:
		return String(x)
	case tensor.DType:
		return DType(x)
	case tensor.Device:
		return Device(x)
	case tensor.MemoryFormat:
		return MemoryFormat(x)
	case tensor.Scalar:
		return Scalar(x)
	case *tensor.Generator:
		return Generator(x)
	case json.Number:
		return parseNumber(x)
	}
	return reflected(reflect.ValueOf(x))
}

// parseNumber reads n as Python would: it is an int unless it has a point or an exponent.
func parseNumber(n json.Number) Value {
	var v Value
	var err error
	if strings.ContainsAny(string(n), ".eE") {
		var f float64
		f, err = n.Float64()
		v = Float(f)
	} else {
		var i int64
		i, err = n.Int64()
		v = Int(int(i))
	}
	if err != nil {
		return invalid(fmt.Errorf("%w: %w", ErrArgument, err))
	}
	return v
}

func reflected(x reflect.Value) Value {
	switch {
	case x.CanInt():
		return Int(int(x.Int()))
	case x.CanUint() && x.Uint() <= math.MaxInt64:
		return Int(int(x.Uint()))
	case x.CanUint():
		return invalid(fmt.Errorf("%w: %d overflows int64", ErrArgument, x.Uint()))
	case x.CanFloat():
		return Float(x.Float())
	case x.Kind() == reflect.Bool:
		return Bool(x.Bool())
	case x.Kind() == reflect.String:
		return String(x.String())
	case x.Kind() == reflect.Slice, x.Kind() == reflect.Array:
		return reflectedList(x)
	}
	return invalid(fmt.Errorf("%w: no operator takes a Go %v", ErrArgument, x.Type()))
}

func reflectedList(x reflect.Value) Value {
	values := make([]Value, x.Len())
	var kinds kindSet
	for i := range values {
		item := x.Index(i).Interface()
		if k := reflect.ValueOf(item).Kind(); k == reflect.Slice || k == reflect.Array {
			return invalid(fmt.Errorf("%w: no operator takes a list of lists", ErrArgument))
		}
		if values[i] = ValueOf(item); values[i].kind == kindInvalid {
			return values[i]
		}
		kinds |= setOf(values[i].kind)
	}
	switch {
	case kinds.within(KindInt):
		return Ints(unbox(values, Value.Int))
	case kinds.within(KindInt, KindFloat):
		return Floats(unbox(values, Value.Float))
	case kinds.within(KindBool):
		return Bools(unbox(values, Value.Bool))
	case kinds.within(KindTensor, KindNone):
		return Tensors(unbox(values, Value.Tensor))
	}
	return invalid(fmt.Errorf("%w: a list holds only tensors, only numbers or only bools, not %v", ErrArgument, values))
}

func unbox[T any](values []Value, get func(Value) T) []T {
	items := make([]T, len(values))
	for i, v := range values {
		items[i] = get(v)
	}
	return items
}

// A kindSet has a bit for each Kind.
type kindSet uint16

func setOf(kinds ...Kind) kindSet {
	var set kindSet
	for _, k := range kinds {
		set |= 1 << k
	}
	return set
}

func (s kindSet) has(k Kind) bool           { return s>>(k&15)&1 != 0 }
func (s kindSet) within(kinds ...Kind) bool { return s&^setOf(kinds...) == 0 }
