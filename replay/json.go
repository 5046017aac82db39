package replay

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/tensor"
)

type storageJSON struct {
	DType string `json:"dtype"`
	Data  []byte `json:"data"`
}

// MarshalJSON implements [json.Marshaler].
func (s Storage) MarshalJSON() ([]byte, error) {
	return json.Marshal(storageJSON{s.DType.String(), orEmpty(s.Data)})
}

// UnmarshalJSON implements [json.Unmarshaler].
func (s *Storage) UnmarshalJSON(text []byte) (err error) {
	var j storageJSON
	if err := json.Unmarshal(text, &j); err != nil {
		return err
	}
	s.Data = j.Data
	s.DType, err = tensor.ParseDType(j.DType)
	return err
}

// orEmpty keeps a nil slice from being written as null.
func orEmpty[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

// A valueJSON has one field set, or Tensor and Alias. A nil one is None.
type valueJSON struct {
	Tensor       *tensorJSON  `json:"tensor,omitzero"`
	Alias        *View        `json:"alias,omitzero"`
	List         []*valueJSON `json:"list,omitzero"`
	Int          *int         `json:"int,omitzero"`
	Float        *floatJSON   `json:"float,omitzero"`
	Bool         *bool        `json:"bool,omitzero"`
	Str          *string      `json:"str,omitzero"`
	Layout       string       `json:"layout,omitzero"`
	DType        string       `json:"dtype,omitzero"`
	Device       string       `json:"device,omitzero"`
	MemoryFormat string       `json:"memory_format,omitzero"`
}

// A tensorJSON has a View if it is an argument, and a DType if it is a result.
type tensorJSON struct {
	DType string `json:"dtype,omitzero"`
	Shape []int  `json:"shape"`
	*View
	Data []byte `json:"data,omitzero"`
}

// A floatJSON is a number, or "nan", "inf" or "-inf".
type floatJSON float64

func (f floatJSON) MarshalJSON() ([]byte, error) {
	text := tensor.FloatScalar(float64(f)).String()
	if math.IsNaN(float64(f)) || math.IsInf(float64(f), 0) {
		text = strconv.Quote(text)
	}
	return []byte(text), nil
}

func (f *floatJSON) UnmarshalJSON(text []byte) error {
	number := string(text)
	if name, err := strconv.Unquote(number); err == nil {
		number = name
	}
	v, err := strconv.ParseFloat(number, 64)
	*f = floatJSON(v)
	return err
}

// MarshalJSON implements [json.Marshaler].
func (v Value) MarshalJSON() ([]byte, error) {
	switch {
	case v.Tensors != nil:
		return json.Marshal(listJSON(v.Tensors, (*Tensor).encode))
	case v.Tensor != nil:
		return json.Marshal(v.Tensor.encode())
	case v.Plain.IsNone():
		return []byte("null"), nil
	}
	j := encodePlain(v.Plain)
	if j == nil {
		return nil, fmt.Errorf("%w: it cannot hold a %v", ErrFormat, v.Plain.Kind())
	}
	return json.Marshal(j)
}

func (t *Tensor) encode() *valueJSON {
	if t == nil {
		return nil
	}
	var view *View
	if t.View != nil {
		view = &View{t.View.Storage, orEmpty(t.View.Stride), t.View.Offset}
	}
	if t.DType == 0 {
		return &valueJSON{Tensor: &tensorJSON{Shape: orEmpty(t.Shape), View: view}}
	}
	return &valueJSON{Tensor: &tensorJSON{DType: t.DType.String(), Shape: orEmpty(t.Shape), Data: t.Data}, Alias: view}
}

func encodePlain(v dispatch.Value) *valueJSON {
	switch v.Kind() {
	case dispatch.KindInt:
		return &valueJSON{Int: new(v.Int())}
	case dispatch.KindFloat:
		return &valueJSON{Float: new(floatJSON(v.Float()))}
	case dispatch.KindBool:
		return &valueJSON{Bool: new(v.Bool())}
	case dispatch.KindString:
		if v.Str() == "strided" {
			return &valueJSON{Layout: v.Str()}
		}
		return &valueJSON{Str: new(v.Str())}
	case dispatch.KindDType:
		return &valueJSON{DType: v.String()}
	case dispatch.KindDevice:
		return &valueJSON{Device: v.String()}
	case dispatch.KindMemoryFormat:
		return &valueJSON{MemoryFormat: v.String()}
	case dispatch.KindInts:
		return listJSON(v.Ints(), encodeNumber)
	case dispatch.KindFloats:
		return listJSON(v.Floats(), encodeNumber)
	case dispatch.KindBools:
		return listJSON(v.Bools(), encodeNumber)
	}
	return nil
}

func encodeNumber[T int | float64 | bool](n T) *valueJSON { return encodePlain(dispatch.ValueOf(n)) }

func listJSON[T any](items []T, encode func(T) *valueJSON) *valueJSON {
	list := make([]*valueJSON, len(items))
	for i, item := range items {
		list[i] = encode(item)
	}
	return &valueJSON{List: list}
}

// UnmarshalJSON implements [json.Unmarshaler].
func (v *Value) UnmarshalJSON(text []byte) (err error) {
	var j *valueJSON
	if err := json.Unmarshal(text, &j); err != nil {
		return err
	}
	*v, err = j.decode()
	return err
}

func (j *valueJSON) decode() (v Value, err error) {
	switch {
	case j == nil:
	case j.Tensor != nil && j.Tensor.DType == "":
		v.Tensor = &Tensor{Shape: j.Tensor.Shape, View: j.Tensor.View}
	case j.Tensor != nil:
		v.Tensor = &Tensor{Shape: j.Tensor.Shape, View: j.Alias, Data: j.Tensor.Data}
		v.Tensor.DType, err = tensor.ParseDType(j.Tensor.DType)
	case j.List != nil:
		return decodeList(j.List)
	default:
		v.Plain, err = j.decodePlain()
	}
	return v, err
}

func (j *valueJSON) decodePlain() (dispatch.Value, error) {
	switch {
	case j.Int != nil:
		return dispatch.Int(*j.Int), nil
	case j.Float != nil:
		return dispatch.Float(float64(*j.Float)), nil
	case j.Bool != nil:
		return dispatch.Bool(*j.Bool), nil
	case j.Str != nil:
		return dispatch.String(*j.Str), nil
	case j.Layout != "":
		return dispatch.String(j.Layout), nil
	case j.DType != "":
		dtype, err := tensor.ParseDType(j.DType)
		return dispatch.DType(dtype), err
	case j.Device != "":
		device, err := tensor.ParseDevice(j.Device)
		return dispatch.Device(device), err
	}
	for format := tensor.Contiguous; format <= tensor.ChannelsLast3D; format++ {
		if j.MemoryFormat == format.String() {
			return dispatch.MemoryFormat(format), nil
		}
	}
	return dispatch.Value{}, fmt.Errorf("%w: a value is of no known kind", ErrFormat)
}

// decodeList reads a list of tensors and None, or one of numbers. An empty list fits either.
func decodeList(list []*valueJSON) (Value, error) {
	tensors, numbers := make([]*Tensor, len(list)), []dispatch.Value{}
	for i, j := range list {
		item, err := j.decode()
		switch {
		case err != nil:
			return Value{}, err
		case item.Plain.Scalar().Valid():
			numbers = append(numbers, item.Plain)
		case item.Tensor == nil && !item.IsNone():
			return Value{}, fmt.Errorf("%w: a list holds something other than tensors or numbers", ErrFormat)
		}
		tensors[i] = item.Tensor
	}
	isBool := func(v dispatch.Value) bool { return v.Kind() == dispatch.KindBool }
	switch {
	case len(numbers) == 0:
		return Value{Tensors: tensors}, nil
	case len(numbers) < len(list),
		slices.ContainsFunc(numbers, func(v dispatch.Value) bool { return isBool(v) != isBool(numbers[0]) }):
		return Value{}, fmt.Errorf("%w: a list mixes kinds of value", ErrFormat)
	}
	return Value{Plain: dispatch.ValueOf(numbers)}, nil
}
