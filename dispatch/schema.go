package dispatch

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/aten/aten/tensor"
)

// A Schema is the signature of one overload. It must not be changed.
type Schema struct {
	Name     string // with its namespace: "aten::add"
	Overload string // "Tensor"; empty for the default overload
	Args     []Argument
	Returns  []Argument
	text     string
}

// An Argument is a parameter or a result.
type Argument struct {
	Name        string
	Type        Type
	Default     Value // Omitted if there is none
	KeywordOnly bool
	Alias       string // the a of Tensor(a): arguments and results with the same mark share storage
	Written     bool   // the ! of Tensor(a!)
}

// A Type is the type of an [Argument].
type Type struct {
	// Elem is Tensor, Scalar, int, float, bool, str, ScalarType, Layout, Device, MemoryFormat or Generator.
	// The symbolic types, such as SymInt, appear as their plain forms.
	Elem         string
	List         bool
	Len          int  // the 2 of int[2]: one int then stands for that many
	Optional     bool // the whole value may be None
	OptionalElem bool // items of the list may be None
}

// elemKinds has the kind of Value that holds each Type.Elem, alone and in a list.
var elemKinds = map[string]struct{ one, list Kind }{
	"Tensor": {KindTensor, KindTensors}, "Scalar": {one: KindFloat},
	"int": {KindInt, KindInts}, "float": {KindFloat, KindFloats}, "bool": {KindBool, KindBools},
	"str": {one: KindString}, "Layout": {one: KindString}, "ScalarType": {one: KindDType},
	"Device": {one: KindDevice}, "MemoryFormat": {one: KindMemoryFormat}, "Generator": {one: KindGenerator},
}

// FullName returns the name by which the overload is called: "aten::add.Tensor".
func (s *Schema) FullName() string {
	if s.Overload == "" {
		return s.Name
	}
	return s.Name + "." + s.Overload
}

// String returns the schema as it was written.
func (s *Schema) String() string { return s.text }

// Index returns the position of the argument with the given name, or -1.
func (s *Schema) Index(name string) int {
	for i := range s.Args {
		if s.Args[i].Name == name {
			return i
		}
	}
	return -1
}

// HasDefault reports whether the argument may be left out.
func (a *Argument) HasDefault() bool { return a.Default.kind != kindOmitted }

// IsOut reports whether the argument is a tensor that receives a result, such as out.
func (a *Argument) IsOut() bool { return a.Written && a.KeywordOnly }

// Kind returns the kind of Value that has type t. For Scalar, which has three, it is KindFloat.
func (t Type) Kind() Kind {
	if t.List {
		return elemKinds[t.Elem].list
	}
	return elemKinds[t.Elem].one
}

// String returns t as a schema spells it.
func (t Type) String() string {
	text := t.Elem
	if t.OptionalElem {
		text += "?"
	}
	if t.Len > 0 {
		text += "[" + strconv.Itoa(t.Len) + "]"
	} else if t.List {
		text += "[]"
	}
	if t.Optional {
		text += "?"
	}
	return text
}

var numberKinds = setOf(KindInt, KindFloat, KindBool)

// exact returns the kinds that have type t as they are.
func (t Type) exact() kindSet {
	set := setOf(t.Kind())
	switch t.Elem {
	case "Scalar":
		set = numberKinds
	case "Layout":
		set = 0 // its one value is checked
	}
	if t.Optional {
		set |= setOf(KindNone)
	}
	return set
}

// coerce converts v to type t, where PyTorch would or where v is a name.
func (t Type) coerce(v Value) (Value, error) {
	switch want := t.Kind(); {
	case t.exact().has(v.kind):
		return v, nil
	case v.kind == kindInvalid:
		return v, *(*error)(v.ptr)
	case v.kind == KindString && !t.List:
		return t.parseName(v.Str())
	case want == KindFloat && numberKinds.has(v.kind):
		return Float(v.Float()), nil
	case want == KindInts && v.kind == KindInt && t.Len > 0:
		return Ints(slices.Repeat([]int{v.Int()}, t.Len)), nil
	case want == KindFloats && v.kind == KindInts:
		floats := make([]float64, v.bits)
		for i, n := range v.Ints() {
			floats[i] = float64(n)
		}
		return Floats(floats), nil
	case t.List && v.kind >= KindTensors && v.kind <= KindBools && v.bits == 0:
		return Value{kind: want}, nil
	}
	return v, fmt.Errorf("%w: want %v, got %v", ErrArgument, t, v.kind)
}

func (t Type) parseName(name string) (Value, error) {
	switch t.Elem {
	case "ScalarType":
		dtype, err := tensor.ParseDType(name)
		return DType(dtype), err
	case "Device":
		device, err := tensor.ParseDevice(name)
		return Device(device), err
	case "MemoryFormat":
		for f := tensor.Contiguous; f <= tensor.ChannelsLast3D; f++ {
			if name == f.String() {
				return MemoryFormat(f), nil
			}
		}
		return Value{}, fmt.Errorf("%w: %q is not a memory format", ErrArgument, name)
	case "Layout":
		if name != "strided" {
			return Value{}, fmt.Errorf(`%w: the only layout is "strided", not %q`, ErrArgument, name)
		}
		return String(name), nil
	}
	return Value{}, fmt.Errorf("%w: want %v, got str", ErrArgument, t)
}
