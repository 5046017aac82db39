package aten

import (
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/aten/aten/tensor"
)

// An element says how a kind of Go number is held in a tensor and read from one.
type element struct {
	dtype DType
	read  func(*Tensor) (reflect.Value, error)
}

func elementOf[T tensor.Element]() element {
	return element{tensor.DTypeOf[T](), func(t *Tensor) (reflect.Value, error) {
		values, err := ToSlice[T](t)
		return reflect.ValueOf(values), err
	}}
}

var elements = map[reflect.Kind]element{
	reflect.Bool: elementOf[bool](), reflect.Uint8: elementOf[uint8](), reflect.Int8: elementOf[int8](),
	reflect.Int16: elementOf[int16](), reflect.Int32: elementOf[int32](), reflect.Int64: elementOf[int64](),
	reflect.Int: elementOf[int](), reflect.Float32: elementOf[float32](), reflect.Float64: elementOf[float64](),
}

// A nesting describes a type such as [][3]float32.
type nesting struct {
	levels []reflect.Type // the slice and array types, outermost first
	number reflect.Type
	element
}

func nestingOf(outer reflect.Type) (nesting, error) {
	n := nesting{number: outer}
	for len(n.levels) < tensor.MaxRank && (n.number.Kind() == reflect.Slice || n.number.Kind() == reflect.Array) {
		n.levels, n.number = append(n.levels, n.number), n.number.Elem()
	}
	var ok bool
	if n.element, ok = elements[n.number.Kind()]; !ok {
		return n, fmt.Errorf("%w: %v holds %v, which matches no dtype", ErrDType, outer, n.number)
	}
	return n, nil
}

// FromNested returns a CPU tensor that holds a copy of nested slices or arrays, such as a [][]float32 or a [][3]int.
// It has a dimension for each level. The slices of one level must have the same length.
func FromNested[S any](values S) (*Tensor, error) {
	// As the only item of a slice, even an array or a number has an address.
	outer := reflect.ValueOf([]S{values})
	n, err := nestingOf(outer.Type().Elem())
	if err != nil {
		return nil, err
	}
	pool, err := Pool("cpu")
	if err != nil {
		return nil, err
	}
	f := flattener{sizes: n.sizesOf(outer)}
	for d, level := range n.levels {
		if level.Kind() == reflect.Slice {
			f.deepest = d + 1
		}
	}
	t, pin, err := pool.EmptyPinned(n.dtype, f.sizes[1:], nil)
	if err != nil {
		return nil, err
	}
	defer pin.Unpin()
	f.rest = pin.Block().(*tensor.HostBlock).Bytes
	f.rowBytes = tensor.Numel(f.sizes[f.deepest:]) * n.dtype.Size()
	if err := f.add(outer, make([]int, 0, len(f.sizes))); err != nil {
		t.Release()
		return nil, err
	}
	return t, nil
}

// sizesOf returns 1, for the slice around the value, and then the length of the first item of each level.
func (n nesting) sizesOf(v reflect.Value) []int {
	sizes := []int{1}
	for _, level := range n.levels {
		if v.Len() > 0 {
			v = v.Index(0)
		} else {
			v = reflect.Zero(level)
		}
		sizes = append(sizes, v.Len())
	}
	return sizes
}

// A flattener copies the rows of a nested value one after another.
type flattener struct {
	sizes    []int
	deepest  int // the last level of slices, each of which is one run of memory
	rowBytes int
	rest     []byte
}

// add copies the item v, which lies at the given indices.
func (f *flattener) add(v reflect.Value, at []int) error {
	size := f.sizes[len(at)]
	if v.Len() != size {
		return fmt.Errorf("%w: the slice at %v has length %d, and the first of its level has %d",
			ErrShape, slices.Clone(at[1:]), v.Len(), size)
	}
	if len(at) == f.deepest {
		f.rest = f.rest[copy(f.rest, unsafe.Slice((*byte)(v.UnsafePointer()), f.rowBytes)):]
		return nil
	}
	for i := range size {
		if err := f.add(v.Index(i), append(at, i)); err != nil {
			return err
		}
	}
	return nil
}

// maxEmptySlices bounds what ToNested makes of a tensor with no elements, whose other sizes cost it no memory.
const maxEmptySlices = 1 << 24

// ToNested is like [ToSlice], and returns nested slices with a level for each dimension:
//
//	rows, err := aten.ToNested[[][]float32](matrix)
//
// For a 0-dim tensor, S is a number.
func ToNested[S any](t *Tensor) (S, error) {
	var none S
	n, err := nestingOf(reflect.TypeFor[S]())
	if err != nil {
		return none, err
	}
	sizes := t.Sizes()
	switch empty := slices.Index(sizes, 0); {
	case slices.ContainsFunc(n.levels, func(level reflect.Type) bool { return level.Kind() == reflect.Array }):
		return none, fmt.Errorf("%w: %T has arrays, and only slices can be made", ErrArgument, none)
	case t.Live() && len(sizes) != len(n.levels):
		return none, fmt.Errorf("%w: sizes %v cannot be read as %T", ErrShape, sizes, none)
	case empty >= 0 && tensor.Numel(sizes[:empty]) > maxEmptySlices:
		return none, fmt.Errorf("%w: sizes %v would be over %d empty slices", ErrShape, sizes, maxEmptySlices)
	}
	items, err := n.read(t)
	if err != nil {
		return none, err
	}
	items = reflect.SliceAt(n.number, items.UnsafePointer(), items.Len())
	for d, level := range slices.Backward(n.levels) {
		count := tensor.Numel(sizes[:d])
		groups := reflect.MakeSlice(reflect.SliceOf(level), count, count)
		for i := range count {
			groups.Index(i).Set(items.Slice3(i*sizes[d], (i+1)*sizes[d], (i+1)*sizes[d]))
		}
		items = groups
	}
	return items.Index(0).Interface().(S), nil
}
