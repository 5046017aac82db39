package dispatch

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unsafe"

	"github.com/aten/aten/tensor"
)

// A Kind says what a [Value] holds.
type Kind uint8

// The kinds.
const (
	KindNone Kind = iota
	KindTensor
	KindInt
	KindFloat
	KindBool
	KindString
	KindDType
	KindDevice
	KindMemoryFormat
	KindGenerator
	KindTensors
	KindInts
	KindFloats
	KindBools

	kindOmitted // see Omitted
	kindInvalid // a Go value that could not be converted; ptr is the *error that says why
)

var kindNames = [...]string{
	"None", "Tensor", "int", "float", "bool", "str", "ScalarType", "Device", "MemoryFormat", "Generator",
	"Tensor[]", "int[]", "float[]", "bool[]", "nothing", "an invalid value",
}

// String returns the name of k in a schema.
func (k Kind) String() string { return kindNames[k] }

// A Value is an argument or a result of an operator. The zero Value is None.
// An accessor gives its zero result if the Value holds something else.
type Value struct {
	_    [0]func() // == would compare the addresses of lists
	ptr  unsafe.Pointer
	bits uint64 // a number, or a length
	kind Kind
}

// Omitted is an argument that stands for the schema's default.
var Omitted = Value{kind: kindOmitted}

// Tensor returns t as a Value. A nil t is None.
func Tensor(t *tensor.Tensor) Value {
	if t == nil {
		return Value{}
	}
	return Value{ptr: unsafe.Pointer(t), kind: KindTensor}
}

// Int returns v as a Value.
func Int(v int) Value { return Value{bits: uint64(v), kind: KindInt} }

// Float returns v as a Value.
func Float(v float64) Value { return Value{bits: math.Float64bits(v), kind: KindFloat} }

// Bool returns v as a Value.
func Bool(v bool) Value {
	if v {
		return Value{bits: 1, kind: KindBool}
	}
	return Value{kind: KindBool}
}

// Scalar returns v as an int, float or bool Value. The zero Scalar is None.
func Scalar(v tensor.Scalar) Value {
	switch v.DType() {
	case tensor.Int64:
		return Int(int(v.Int()))
	case tensor.Float64:
		return Float(v.Float())
	case tensor.Bool:
		return Bool(v.Bool())
	}
	return Value{}
}

// String returns v as a Value.
func String(v string) Value {
	return Value{ptr: unsafe.Pointer(unsafe.StringData(v)), bits: uint64(len(v)), kind: KindString}
}

// DType returns v as a Value. The zero DType is None.
func DType(v tensor.DType) Value {
	if v > tensor.Float64 {
		return invalid(fmt.Errorf("%w: %v", tensor.ErrDType, v))
	}
	return enum(KindDType, uint8(v))
}

// MemoryFormat returns v as a Value. The zero MemoryFormat is None.
func MemoryFormat(v tensor.MemoryFormat) Value {
	if v > tensor.ChannelsLast3D {
		return invalid(fmt.Errorf("%w: %v", ErrArgument, v))
	}
	return enum(KindMemoryFormat, uint8(v))
}

func enum(kind Kind, v uint8) Value {
	if v == 0 {
		return Value{}
	}
	return Value{bits: uint64(v), kind: kind}
}

// Device returns v as a Value.
func Device(v tensor.Device) Value {
	return Value{bits: uint64(v.Key)<<16 | uint64(v.Index), kind: KindDevice}
}

// Generator returns g as a Value. A nil g is None.
func Generator(g *tensor.Generator) Value {
	if g == nil {
		return Value{}
	}
	return Value{ptr: unsafe.Pointer(g), kind: KindGenerator}
}

// Tensors returns v as a Value, without copying it. So do [Ints], [Floats] and [Bools].
func Tensors(v []*tensor.Tensor) Value { return list(KindTensors, v) }

// Ints returns v as a Value.
func Ints(v []int) Value { return list(KindInts, v) }

// Floats returns v as a Value.
func Floats(v []float64) Value { return list(KindFloats, v) }

// Bools returns v as a Value.
func Bools(v []bool) Value { return list(KindBools, v) }

func list[T any](kind Kind, v []T) Value {
	return Value{ptr: unsafe.Pointer(unsafe.SliceData(v)), bits: uint64(len(v)), kind: kind}
}

func invalid(err error) Value { return Value{ptr: unsafe.Pointer(&err), kind: kindInvalid} }

// Kind says what v holds.
func (v Value) Kind() Kind { return v.kind }

// IsNone reports whether v is None.
func (v Value) IsNone() bool { return v.kind == KindNone }

// Tensor returns the tensor in v.
func (v Value) Tensor() *tensor.Tensor {
	if v.kind != KindTensor {
		return nil
	}
	return (*tensor.Tensor)(v.ptr)
}

// Scalar returns the int, float or bool in v.
func (v Value) Scalar() tensor.Scalar {
	switch v.kind {
	case KindInt:
		return tensor.IntScalar(int64(v.bits))
	case KindFloat:
		return tensor.FloatScalar(math.Float64frombits(v.bits))
	case KindBool:
		return tensor.BoolScalar(v.bits != 0)
	}
	return tensor.Scalar{}
}

// Int returns the number in v, as an int.
func (v Value) Int() int {
	if v.kind == KindInt {
		return int(v.bits)
	}
	return int(v.Scalar().Int())
}

// Float returns the number in v, as a float64.
func (v Value) Float() float64 { return v.Scalar().Float() }

// Bool reports whether v holds a number other than zero.
func (v Value) Bool() bool { return v.Scalar().Bool() }

// Str returns the string in v.
func (v Value) Str() string {
	if v.kind != KindString {
		return ""
	}
	return unsafe.String((*byte)(v.ptr), v.bits)
}

// DType returns the dtype in v.
func (v Value) DType() tensor.DType { return tensor.DType(v.bitsOf(KindDType)) }

// MemoryFormat returns the memory format in v.
func (v Value) MemoryFormat() tensor.MemoryFormat {
	return tensor.MemoryFormat(v.bitsOf(KindMemoryFormat))
}

// Device returns the device in v.
func (v Value) Device() tensor.Device {
	bits := v.bitsOf(KindDevice)
	return tensor.Device{Key: tensor.Key(bits >> 16), Index: uint16(bits)}
}

func (v Value) bitsOf(kind Kind) uint64 {
	if v.kind != kind {
		return 0
	}
	return v.bits
}

// Generator returns the generator in v.
func (v Value) Generator() *tensor.Generator {
	if v.kind != KindGenerator {
		return nil
	}
	return (*tensor.Generator)(v.ptr)
}

// Tensors returns the list in v, which is shared with v. An empty list is not nil.
// The same holds for [Value.Ints], [Value.Floats] and [Value.Bools].
func (v Value) Tensors() []*tensor.Tensor { return items[*tensor.Tensor](v, KindTensors) }

// Ints returns the list in v.
func (v Value) Ints() []int { return items[int](v, KindInts) }

// Floats returns the list in v.
func (v Value) Floats() []float64 { return items[float64](v, KindFloats) }

// Bools returns the list in v.
func (v Value) Bools() []bool { return items[bool](v, KindBools) }

func items[T any](v Value, kind Kind) []T {
	switch {
	case v.kind != kind:
		return nil
	case v.bits == 0:
		return []T{}
	}
	return unsafe.Slice((*T)(v.ptr), v.bits)
}

// EachTensor is an iterator over the tensors in v: one, those of a list other than None, or none.
func (v Value) EachTensor(yield func(*tensor.Tensor) bool) {
	if t := v.Tensor(); t != nil {
		yield(t)
	}
	for _, t := range v.Tensors() {
		if t != nil && !yield(t) {
			return
		}
	}
}

// MapTensors returns v with each of its tensors replaced by what f makes of it.
func (v Value) MapTensors(f func(*tensor.Tensor) *tensor.Tensor) Value {
	switch v.kind {
	case KindTensor:
		return Tensor(f(v.Tensor()))
	case KindTensors:
		mapped := make([]*tensor.Tensor, v.bits)
		for i, t := range v.Tensors() {
			if t != nil {
				mapped[i] = f(t)
			}
		}
		return Tensors(mapped)
	}
	return v
}

// String describes v. A tensor appears as its dtype and sizes, such as float32[2 3], without its data.
func (v Value) String() string {
	switch v.kind {
	case KindTensor:
		return fmt.Sprintf("%v%v", v.Tensor().DType(), v.Tensor().Sizes())
	case KindInt, KindFloat, KindBool:
		return v.Scalar().String()
	case KindString:
		return strconv.Quote(v.Str())
	case KindDType:
		return v.DType().String()
	case KindDevice:
		return v.Device().String()
	case KindMemoryFormat:
		return v.MemoryFormat().String()
	case KindTensors:
		return describe(v.Tensors(), Tensor)
	case KindInts:
		return describe(v.Ints(), Int)
	case KindFloats:
		return describe(v.Floats(), Float)
	case KindBools:
		return describe(v.Bools(), Bool)
	}
	return v.kind.String()
}

func describe[T any](items []T, box func(T) Value) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = box(item).String()
	}
	return "[" + strings.Join(texts, ", ") + "]"
}
