package archive

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"

	"github.com/aten/aten/tensor"
)

// A Program is the part of models/model.json that running a model needs.
type Program struct {
	SchemaVersion struct{ Major, Minor int } `json:"schema_version"`
	TorchVersion  string                     `json:"torch_version"`
	Ranges        map[string]Range           `json:"range_constraints"`
	Guards        []string                   `json:"guards_code"`
	Module        struct {
		Graph     Graph
		Signature struct {
			Inputs  []Arg `json:"input_specs"` // each holds a Spec
			Outputs []Arg `json:"output_specs"`
		}
		Calls [1]struct{ Signature Nesting } `json:"module_call_graph"` // the first is the whole model's
	} `json:"graph_module"`
}

// A Range bounds a symbol or an expression. A bound that is nil is none.
type Range struct {
	Min *float64 `json:"min_val"`
	Max *float64 `json:"max_val"`
}

// A Spec says what an input or an output of the graph is. Its kind decides which name is set.
type Spec struct {
	Parameter string `json:"parameter_name"`
	Buffer    string `json:"buffer_name"`
	Constant  string `json:"tensor_constant_name"`
	UserInput string `json:"user_input_name"`
}

// Nesting says how Python's arguments and results hold the graph's, in trees that are JSON themselves.
type Nesting struct {
	In       string   `json:"in_spec"`
	Out      string   `json:"out_spec"`
	ArgNames []string `json:"forward_arg_names"`
}

// A Graph is a list of calls, with its own names for values.
type Graph struct {
	Inputs  []Arg
	Outputs []Arg
	Nodes   []*Node
	Tensors map[string]*TensorMeta `json:"tensor_values"`
	Ints    map[string]SymInt      `json:"sym_int_values"`
}

// A Node is one call.
type Node struct {
	Target string
	Name   string
	Inputs []struct {
		Name string
		Arg  Arg
	}
	Outputs []Arg
}

// A TensorMeta describes a tensor.
type TensorMeta struct {
	DType   ScalarType
	Sizes   []SymInt
	Strides []SymInt
	Offset  SymInt `json:"storage_offset"`
	Layout  int
}

// Strided is the number of the only layout that is not sparse or opaque.
const Strided = 7

// A SymInt is an int, or an expression with the value that it had at export.
type SymInt struct {
	Int  int `json:"as_int"`
	Expr *struct {
		Text string  `json:"expr_str"`
		Hint *SymInt // nil if the value depends on data
	} `json:"as_expr"`
}

// Hint returns the value at export, and whether there is one.
func (s SymInt) Hint() (int, bool) {
	switch {
	case s.Expr == nil:
		return s.Int, true
	case s.Expr.Hint == nil:
		return 0, false
	}
	return s.Expr.Hint.Int, true
}

// Hints is [SymInt.Hint] for a list.
func Hints(list []SymInt) (hints []int, ok bool) {
	hints = make([]int, len(list))
	for i, s := range list {
		if hints[i], ok = s.Hint(); !ok {
			return nil, false
		}
	}
	return hints, true
}

// A ScalarType is the archive's number for a dtype.
type ScalarType int

var scalarTypes = map[ScalarType]string{
	1: "uint8", 2: "int8", 3: "int16", 4: "int32", 5: "int64", 6: "float16", 7: "float32", 8: "float64",
	9: "complex32", 10: "complex64", 11: "complex128", 12: "bool", 13: "bfloat16", 28: "uint16",
	29: "float8_e4m3fn", 30: "float8_e5m2", 31: "float8_e4m3fnuz", 32: "float8_e5m2fnuz", 33: "float8_e8m0fnu",
	34: "uint32", 35: "uint64",
}

// String returns PyTorch's name for t.
func (t ScalarType) String() string {
	if name, ok := scalarTypes[t]; ok {
		return name
	}
	return fmt.Sprint("number ", int(t))
}

// DType returns t as a dtype, or zero if it is not one of ours.
func (t ScalarType) DType() tensor.DType {
	dtype, _ := tensor.ParseDType(t.String())
	return dtype
}

// An Arg is a value of one of many kinds, which the archive writes as an object with one key.
type Arg struct {
	Kind string // such as as_tensor
	raw  json.RawMessage
}

// UnmarshalJSON implements [json.Unmarshaler].
func (a *Arg) UnmarshalJSON(text []byte) error {
	// The decoder has checked the syntax. A second key would spoil what is held, which Decode then finds.
	object, isObject := bytes.CutPrefix(text, []byte("{"))
	key, held, hasKey := bytes.Cut(object, []byte(":"))
	if !isObject || !hasKey {
		return errors.New("an argument has no kind")
	}
	a.Kind, a.raw = string(bytes.Trim(key, "\" \t\r\n")), bytes.Clone(held[:len(held)-1])
	return nil
}

// Len returns the size of the JSON that a holds.
func (a Arg) Len() int { return len(a.raw) }

// Decode returns what a holds, as the Go type that suits its kind.
func Decode[T any](a Arg) (v T, err error) {
	if err := json.Unmarshal(a.raw, &v); err != nil {
		return v, fmt.Errorf("%w: %.64s: %w", ErrFormat, a.Kind, err)
	}
	return v, nil
}

// An Item is an element of a list, whose kind follows from the list's.
type Item struct{ json.RawMessage }

// As returns the item as an argument of the given kind.
func (i Item) As(kind string) Arg { return Arg{kind, i.RawMessage} }

// A Float is a number that may be written as a string, as infinities and NaN are.
type Float float64

// UnmarshalJSON implements [json.Unmarshaler].
func (f *Float) UnmarshalJSON(text []byte) error {
	switch string(text) {
	case `"Infinity"`:
		*f = Float(math.Inf(1))
	case `"-Infinity"`:
		*f = Float(math.Inf(-1))
	case `"NaN"`:
		*f = Float(math.NaN())
	default:
		return json.Unmarshal(text, (*float64)(f))
	}
	return nil
}
