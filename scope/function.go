package scope

import (
	"fmt"
	"reflect"

	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/tensor"
)

// A binding is the Go type of an argument or a result, and how to read it from a Value.
type binding struct {
	goType reflect.Type
	read   func(dispatch.Value) reflect.Value
}

func bind[T any](read func(dispatch.Value) T) binding {
	return binding{reflect.TypeFor[T](), func(v dispatch.Value) reflect.Value { return reflect.ValueOf(read(v)) }}
}

var bindings = map[dispatch.Kind]binding{
	dispatch.KindTensor:       bind(dispatch.Value.Tensor),
	dispatch.KindInt:          bind(dispatch.Value.Int),
	dispatch.KindFloat:        bind(dispatch.Value.Float),
	dispatch.KindBool:         bind(dispatch.Value.Bool),
	dispatch.KindString:       bind(dispatch.Value.Str),
	dispatch.KindDType:        bind(dispatch.Value.DType),
	dispatch.KindDevice:       bind(dispatch.Value.Device),
	dispatch.KindMemoryFormat: bind(dispatch.Value.MemoryFormat),
	dispatch.KindGenerator:    bind(dispatch.Value.Generator),
	dispatch.KindTensors:      bind(dispatch.Value.Tensors),
	dispatch.KindInts:         bind(dispatch.Value.Ints),
	dispatch.KindFloats:       bind(dispatch.Value.Floats),
	dispatch.KindBools:        bind(dispatch.Value.Bools),
}

func bindingOf(t dispatch.Type) binding {
	if t.Elem == "Scalar" {
		return bind[tensor.Scalar](dispatch.Value.Scalar)
	}
	b := bindings[t.Kind()]
	switch t.Kind() {
	case dispatch.KindInt, dispatch.KindFloat, dispatch.KindBool, dispatch.KindString, dispatch.KindDevice:
		if t.Optional { // the zero values of these mean something
			return b.pointer()
		}
	}
	return b
}

func (b binding) pointer() binding {
	goType := reflect.PointerTo(b.goType)
	return binding{goType, func(v dispatch.Value) reflect.Value {
		if v.IsNone() {
			return reflect.Zero(goType)
		}
		p := reflect.New(b.goType)
		p.Elem().Set(b.read(v))
		return p
	}}
}

// Kernel makes a kernel of an ordinary Go function, and checks it against the schema. See aten.Define for its form.
func Kernel(schema *dispatch.Schema, function any) (dispatch.Kernel, error) {
	params, in := make([]binding, len(schema.Args)), []reflect.Type{reflect.TypeFor[*Scope]()}
	for i, a := range schema.Args {
		params[i] = bindingOf(a.Type)
		in = append(in, params[i].goType)
	}
	var out []reflect.Type
	for _, r := range schema.Returns {
		out = append(out, bindingOf(r.Type).goType)
	}
	const maxFuncParts = 128 // of reflect.FuncOf
	if len(in)+len(out) >= maxFuncParts {
		return nil, fmt.Errorf("%w: %s has too many arguments for a Go function", dispatch.ErrSchema, schema.FullName())
	}
	plain, failing := reflect.FuncOf(in, out, false), reflect.FuncOf(in, append(out, reflect.TypeFor[error]()), false)
	f := reflect.ValueOf(function)
	if f.Kind() != reflect.Func || f.IsNil() || !f.Type().AssignableTo(plain) && !f.Type().AssignableTo(failing) {
		return nil, fmt.Errorf("%w: %v needs a %v, which may also return an error, and got %T",
			dispatch.ErrSchema, schema, plain, function)
	}
	return func(c *dispatch.Call) error { return callFunction(c, f, params) }, nil
}

func callFunction(c *dispatch.Call, f reflect.Value, params []binding) error {
	args := append(make([]reflect.Value, 0, 8), reflect.ValueOf(Of(c)))
	for i, v := range c.Args {
		if v.Scalar().Valid() && c.Op.Schema().Args[i].Type.Kind() == dispatch.KindTensor {
			return dispatch.ErrDeclined // a number stands for a tensor, and the function has no way to take it
		}
		args = append(args, params[i].read(v))
	}
	results := f.Call(args)
	if n := len(c.Results); len(results) > n && !results[n].IsNil() {
		return results[n].Interface().(error)
	}
	for i, r := range c.Op.Schema().Returns {
		result := results[i]
		if result.Kind() == reflect.Pointer && r.Type.Kind() != dispatch.KindTensor && !result.IsNil() {
			result = result.Elem()
		}
		switch isNil := result.Kind() == reflect.Pointer && result.IsNil(); {
		case r.Written:
		case !isNil:
			c.Results[i] = dispatch.ValueOf(result.Interface())
		case !r.Type.Optional:
			return fmt.Errorf("%w: the kernel returned nil as result %d", dispatch.ErrArgument, i)
		}
	}
	return nil
}
