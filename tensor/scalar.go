package tensor

import (
	"encoding/binary"
	"math"
	"strconv"
	"strings"

	"github.com/x448/float16"
)

// A Scalar is one number: a bool, an int64 or a float64. The zero Scalar is
// no number, and stands for an optional one that was left out.
type Scalar struct {
	bits  uint64
	dtype DType
}

// IntScalar returns v as a Scalar.
func IntScalar(v int64) Scalar { return Scalar{uint64(v), Int64} }

// FloatScalar returns v as a Scalar.
func FloatScalar(v float64) Scalar { return Scalar{math.Float64bits(v), Float64} }

// BoolScalar returns v as a Scalar.
func BoolScalar(v bool) Scalar {
	if v {
		return Scalar{1, Bool}
	}
	return Scalar{0, Bool}
}

// DType returns Bool, Int64 or Float64, or zero for the zero Scalar.
func (s Scalar) DType() DType { return s.dtype }

// Valid reports whether s holds a number.
func (s Scalar) Valid() bool { return s.dtype != 0 }

// Float returns s converted to a float64.
func (s Scalar) Float() float64 {
	if s.dtype == Float64 {
		return math.Float64frombits(s.bits)
	}
	return float64(int64(s.bits))
}

// Int returns s converted to an int64, toward zero.
func (s Scalar) Int() int64 {
	if s.dtype == Float64 {
		return int64(s.Float())
	}
	return int64(s.bits)
}

// Bool reports whether s is not zero.
func (s Scalar) Bool() bool { return s.Float() != 0 }

// Fits reports whether s is in the range of dtype, by the rule with which PyTorch
// accepts a fill value: negative integers down to -255 count as uint8, and wrap.
func (s Scalar) Fits(dtype DType) bool {
	f, info := s.Float(), &dtypes[dtype]
	switch {
	case dtype == Bool, dtype == Int64 && s.dtype != Float64:
		return true
	case dtype.IsFloat():
		return math.IsInf(f, 0) || !(f < info.min || f > info.max)
	case dtype == Uint8 && s.dtype == Int64:
		return math.Abs(f) <= info.max
	}
	return f >= info.min && f <= info.max
}

// Bits returns s converted to dtype, as the low bytes of a little-endian word.
// Integers wrap, and floats round to nearest even, the 16-bit ones by way of float32.
func (s Scalar) Bits(dtype DType) uint64 {
	switch dtype {
	case Bool:
		return BoolScalar(s.Bool()).bits
	case Float64:
		return math.Float64bits(s.Float())
	case Float32:
		return uint64(math.Float32bits(s.float32()))
	case Float16:
		return uint64(float16.Fromfloat32(s.float32()))
	case BFloat16:
		f := s.float32()
		if f != f {
			return 0x7fc0
		}
		b := math.Float32bits(f)
		return uint64((b + 0x7fff + b>>16&1) >> 16)
	}
	return uint64(s.Int()) & (math.MaxUint64 >> (64 - 8*dtype.Size()))
}

func (s Scalar) float32() float32 {
	if s.dtype == Float64 {
		return float32(s.Float())
	}
	return float32(int64(s.bits))
}

// ScalarFromBits is the inverse of [Scalar.Bits].
func ScalarFromBits(dtype DType, bits uint64) Scalar {
	switch dtype {
	case Bool:
		return BoolScalar(uint8(bits) != 0)
	case Uint8:
		return IntScalar(int64(uint8(bits)))
	case Float16:
		return FloatScalar(float64(float16.Frombits(uint16(bits)).Float32()))
	case BFloat16:
		return FloatScalar(float64(math.Float32frombits(uint32(bits) << 16)))
	case Float32:
		return FloatScalar(float64(math.Float32frombits(uint32(bits))))
	case Float64:
		return Scalar{bits, Float64}
	}
	unused := 64 - 8*dtype.Size()
	return IntScalar(int64(bits) << unused >> unused)
}

// To returns the value that s has once it is stored as dtype.
func (s Scalar) To(dtype DType) Scalar { return ScalarFromBits(dtype, s.Bits(dtype)) }

// Load returns element i of data, which holds elements of type d.
func (d DType) Load(data []byte, i int) Scalar {
	var word [8]byte
	copy(word[:], data[i*d.Size():(i+1)*d.Size()])
	return ScalarFromBits(d, binary.LittleEndian.Uint64(word[:]))
}

// Store sets element i of data, which holds elements of type d, to v.
func (d DType) Store(data []byte, i int, v Scalar) {
	var word [8]byte
	binary.LittleEndian.PutUint64(word[:], v.Bits(d))
	copy(data[i*d.Size():(i+1)*d.Size()], word[:])
}

// String returns s as Python writes it: True, 3, 3.0, nan.
func (s Scalar) String() string {
	switch s.dtype {
	case Bool:
		if s.Bool() {
			return "True"
		}
		return "False"
	case Int64:
		return strconv.FormatInt(s.Int(), 10)
	case Float64:
		text := strings.ToLower(strings.TrimPrefix(strconv.FormatFloat(s.Float(), 'g', -1, 64), "+"))
		if !strings.ContainsAny(text, ".en") {
			text += ".0"
		}
		return text
	}
	return "None"
}
