package tensor

import (
	"fmt"
	"math"
	"strings"
)

// A DType is the type of a tensor's elements. The zero DType is none of them,
// and stands for an optional dtype that was left out.
type DType uint8

// The dtypes.
const (
	Bool DType = iota + 1
	Uint8
	Int8
	Int16
	Int32
	Int64
	Float16
	BFloat16
	Float32
	Float64
)

var dtypes = [...]struct {
	name, alias string
	size        int
	min, max    float64
}{
	0:        {name: "none"},
	Bool:     {"bool", "bool", 1, 0, 1},
	Uint8:    {"uint8", "byte", 1, 0, math.MaxUint8},
	Int8:     {"int8", "char", 1, math.MinInt8, math.MaxInt8},
	Int16:    {"int16", "short", 2, math.MinInt16, math.MaxInt16},
	Int32:    {"int32", "int", 4, math.MinInt32, math.MaxInt32},
	Int64:    {"int64", "long", 8, math.MinInt64, math.MaxInt64},
	Float16:  {"float16", "half", 2, -65504, 65504},
	BFloat16: {"bfloat16", "bfloat16", 2, -0x1.fep127, 0x1.fep127},
	Float32:  {"float32", "float", 4, -math.MaxFloat32, math.MaxFloat32},
	Float64:  {"float64", "double", 8, -math.MaxFloat64, math.MaxFloat64},
}

// DTypes lists every dtype.
func DTypes() []DType {
	return []DType{Bool, Uint8, Int8, Int16, Int32, Int64, Float16, BFloat16, Float32, Float64}
}

// ParseDType reads a dtype by any of PyTorch's names for it: "int64", "long", "torch.int64".
func ParseDType(name string) (DType, error) {
	short := strings.TrimPrefix(name, "torch.")
	for d := Bool; d <= Float64; d++ {
		if short == dtypes[d].name || short == dtypes[d].alias {
			return d, nil
		}
	}
	return 0, fmt.Errorf("%w: %q is not one of %v", ErrDType, name, DTypes())
}

// String returns PyTorch's name for d, such as "float32".
func (d DType) String() string {
	if d > Float64 {
		return fmt.Sprintf("DType(%d)", uint8(d))
	}
	return dtypes[d].name
}

// Valid reports whether d is one of the ten dtypes.
func (d DType) Valid() bool { return d >= Bool && d <= Float64 }

// Size returns the bytes in one element.
func (d DType) Size() int { return dtypes[d].size }

// IsFloat reports whether d is a floating-point dtype.
func (d DType) IsFloat() bool { return d >= Float16 }

// IsHalf reports whether d is one of the two 16-bit floats.
func (d DType) IsHalf() bool { return d == Float16 || d == BFloat16 }

// IsInt reports whether d is an integer dtype. Bool is not one.
func (d DType) IsInt() bool { return d >= Uint8 && d <= Int64 }

// Limits returns the least and the greatest finite values of d.
func (d DType) Limits() (least, greatest Scalar) {
	switch {
	case d == Int64:
		return IntScalar(math.MinInt64), IntScalar(math.MaxInt64)
	case d.IsFloat():
		return FloatScalar(dtypes[d].min), FloatScalar(dtypes[d].max)
	}
	return IntScalar(int64(dtypes[d].min)), IntScalar(int64(dtypes[d].max))
}

// Wide returns the dtype in which values of d are computed: Float32 for the
// 16-bit floats, Int32 for the narrower integers, and d itself otherwise.
func (d DType) Wide() DType {
	switch d {
	case Uint8, Int8, Int16:
		return Int32
	case Float16, BFloat16:
		return Float32
	}
	return d
}

// Category ranks the kinds of dtype as promotion does: 0 for bool, 1 for integers, 2 for floats.
func (d DType) Category() int {
	switch {
	case d.IsFloat():
		return 2
	case d.IsInt():
		return 1
	}
	return 0
}

// Promote returns the dtype of arithmetic between a and b, as torch.promote_types does.
// A zero DType yields the other.
func Promote(a, b DType) DType {
	switch a, b = min(a, b), max(a, b); {
	case a == Uint8 && b == Int8:
		return Int16
	case a == Float16 && b == BFloat16:
		return Float32
	}
	return b
}

// Element is the Go types that are laid out in memory as some dtype is.
type Element interface {
	bool | uint8 | int8 | int16 | int32 | int64 | int | float32 | float64
}

// DTypeOf returns the dtype that matches T. Both int and int64 give Int64.
func DTypeOf[T Element]() DType {
	switch any((*T)(nil)).(type) {
	case *bool:
		return Bool
	case *uint8:
		return Uint8
	case *int8:
		return Int8
	case *int16:
		return Int16
	case *int32:
		return Int32
	case *float32:
		return Float32
	case *float64:
		return Float64
	}
	return Int64
}
