package replay

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/aten/aten"
	"github.com/aten/aten/backend/meta"
	"github.com/aten/aten/tensor"
)

// ErrSkipped is wrapped by the error for a case that says nothing about a device:
// its outcome depends on data, and the device has none.
var ErrSkipped = errors.New("skipped")

// A Tolerance says how far a float may be from the one that is wanted: Absolute + Relative*|want|.
// With the zero Tolerance they are equal, and so are the signs of zeros. NaN always equals NaN.
type Tolerance struct {
	Relative float64 `json:"rtol"`
	Absolute float64 `json:"atol"`
}

// Allows reports whether got may stand for want. Integers and bools must be equal.
func (t Tolerance) Allows(got, want tensor.Scalar) bool {
	if got == want || got.DType() != tensor.Float64 || want.DType() != tensor.Float64 {
		return got == want
	}
	g, w := got.Float(), want.Float()
	if math.IsNaN(g) && math.IsNaN(w) {
		return true
	}
	if t == (Tolerance{}) || math.IsInf(w, 0) || math.IsInf(g, 0) {
		return false
	}
	return math.Abs(g-w) <= t.Absolute+t.Relative*math.Abs(w)
}

// IsRejection reports whether err is an operator's refusal of its arguments, as opposed to a failure to serve them.
func IsRejection(err error) bool {
	failures := []error{aten.ErrPanic, aten.ErrFallback, aten.ErrNoKernel, aten.ErrDeviceLost, meta.ErrNoData, errGuard}
	return err != nil && !slices.ContainsFunc(failures, func(failure error) bool { return errors.Is(err, failure) })
}

// Check returns nil if got is what the call must do. Otherwise it says what differs first, or wraps [ErrSkipped].
func (c *Case) Check(got *Outcome) error {
	dataless := slices.ContainsFunc(got.Storages, func(data []byte) bool { return data == nil })
	switch {
	case errors.Is(got.Err, meta.ErrNoData):
		return fmt.Errorf("%w: %w", ErrSkipped, got.Err)
	case c.Error != "" && IsRejection(got.Err):
		return nil
	case got.Err != nil:
		return got.Err
	case c.Error != "" && dataless:
		return fmt.Errorf("%w: the error may depend on data", ErrSkipped)
	case c.Error != "":
		return fmt.Errorf("no error, want %s", c.Error)
	case len(got.Out) != len(c.Out):
		return fmt.Errorf("%d results, want %d", len(got.Out), len(c.Out))
	}
	for i, want := range c.Out {
		if err := c.checkValue(got.Out[i], want); err != nil {
			return fmt.Errorf("result %d: %w", i, err)
		}
	}
	for i, data := range got.Storages {
		if err := c.checkStorage(i, data); err != nil {
			return fmt.Errorf("storage %d %w", i, err)
		}
	}
	return nil
}

func (c *Case) checkValue(got, want Value) error {
	switch {
	case want.IsNone():
		return nil
	case want.Tensor != nil && got.Tensor != nil:
		return c.checkTensor(got.Tensor, want.Tensor)
	case want.Tensors != nil && got.Tensors != nil && len(got.Tensors) == len(want.Tensors):
		for i := range want.Tensors {
			if err := c.checkValue(Value{Tensor: got.Tensors[i]}, Value{Tensor: want.Tensors[i]}); err != nil {
				return fmt.Errorf("item %d: %w", i, err)
			}
		}
		return nil
	case want.Plain.Scalar().Valid() && c.Allows(got.Plain.Scalar(), want.Plain.Scalar()),
		c.describe(got) == c.describe(want):
		return nil
	}
	return fmt.Errorf("got %s, want %s", c.describe(got), c.describe(want))
}

func (c *Case) checkTensor(got, want *Tensor) error {
	if got.DType != want.DType || !slices.Equal(got.Shape, want.Shape) {
		return fmt.Errorf("got %v%v, want %v%v", got.DType, got.Shape, want.DType, want.Shape)
	}
	if tensor.Numel(want.Shape) > 0 && !sameView(got.View, want.View, want.Shape) {
		return fmt.Errorf("got %s, want %s", describeView(got.View), describeView(want.View))
	}
	if got.Data == nil || want.Data == nil {
		return nil
	}
	return c.compare(want.DType, got.Data, want.Data, want.Shape)
}

func sameView(a, b *View, shape []int) bool {
	if a == nil || b == nil {
		return a == b
	}
	for d, size := range shape {
		if size != 1 && a.Stride[d] != b.Stride[d] {
			return false
		}
	}
	return a.Storage == b.Storage && a.Offset == b.Offset
}

func describeView(v *View) string {
	if v == nil {
		return "storage of its own"
	}
	return fmt.Sprintf("a view of storage %d with strides %v and offset %d", v.Storage, v.Stride, v.Offset)
}

// checkStorage returns an error that continues "storage i".
func (c *Case) checkStorage(i int, got []byte) error {
	s := c.Storages[i]
	want, written := c.After[i]
	if !written {
		want = s.Data
	}
	switch size := s.DType.Size(); {
	case got == nil || want == nil:
	case len(got) < len(want):
		return fmt.Errorf("has %d elements, want %d", len(got)/size, len(want)/size)
	case written:
		if err := c.compare(s.DType, got[:len(want)], want, []int{len(want) / size}); err != nil {
			return fmt.Errorf("after the call: %w", err)
		}
	case !bytes.HasPrefix(got, want):
		at := 0
		for got[at] == want[at] {
			at++
		}
		return fmt.Errorf("must not change, and element %d went from %v to %v",
			at/size, s.DType.Load(want, at/size), s.DType.Load(got, at/size))
	}
	return nil
}

// compare names the first element of got that is out of tolerance, and counts them.
func (t Tolerance) compare(dtype tensor.DType, got, want []byte, shape []int) error {
	if bytes.Equal(got, want) {
		return nil
	}
	first, wrong, n := 0, 0, tensor.Numel(shape)
	for i := n - 1; i >= 0; i-- {
		if !t.Allows(dtype.Load(got, i), dtype.Load(want, i)) || dtype == tensor.Bool && got[i] > 1 {
			first, wrong = i, wrong+1
		}
	}
	if wrong == 0 {
		return nil
	}
	value := dtype.Load(got, first)
	if dtype == tensor.Bool && got[first] > 1 {
		value = tensor.IntScalar(int64(got[first]))
	}
	limit := ""
	if dtype.IsFloat() {
		limit = fmt.Sprintf("; rtol %.3g, atol %.3g", t.Relative, t.Absolute)
	}
	return fmt.Errorf("element %v is %v, want %v (%d of %d differ%s)",
		coordinates(first, shape), value, dtype.Load(want, first), wrong, n, limit)
}

// coordinates returns those of the element that is i-th in row-major order.
func coordinates(i int, shape []int) []int {
	at := make([]int, len(shape))
	for d, size := range slices.Backward(shape) {
		at[d], i = i%size, i/size
	}
	return at
}
