package aten_test

import (
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/tensor"
	"github.com/aten/aten/with"
)

func TestBytesRoundTrip(t *testing.T) {
	onBothBackends(t, func(r rig) {
		for _, dtype := range tensor.DTypes() {
			x := r.T(r.ToDType(of(r, []int{0, 1, 1, 0, 1, 1}, 2, 3), dtype))
			data, err := aten.ToBytes(x)
			if err != nil {
				r.t.Fatal(err)
			}
			want[int64](r, r.ToDType(r.Adopt(aten.FromBytes(data, dtype, 3, 2)), aten.Int64), 0, 0, 1, 1, 1, 1)
		}
	})
}

func TestBadData(t *testing.T) {
	_, err := aten.FromSlice([]float32{1, 2, 3}, 2, 2)
	wantError(t, err, aten.ErrShape, "4", "3")
	_, err = aten.FromBytes(make([]byte, 7), aten.Float32, 2)
	wantError(t, err, aten.ErrShape, "8", "7")
	_, err = aten.FromBytes(nil, 0)
	wantError(t, err, aten.ErrDType)
	_, err = aten.ToSlice[float32](nil)
	wantError(t, err, aten.ErrArgument)
	_, err = aten.To(nil, "cpu")
	wantError(t, err, aten.ErrArgument)

	r := newRig(t, "cpu")
	x := of(r, []float64{1})
	_, err = aten.ToSlice[float32](x)
	wantError(t, err, aten.ErrDType, "float64", "float32")
	_, err = aten.ToSlice[float64](r.To(x, with.Device("meta")))
	wantError(t, err, aten.ErrDevice, "no data")
	_, err = aten.ToSlice[float32](r.Empty([]int{1 << 45}, with.Device("meta")))
	wantError(t, err, aten.ErrOutOfMemory, "slice")
	want(r, r.Adopt(aten.FromBytes([]byte{0, 7}, aten.Bool, 2)), false, true)
}

func TestPrinting(t *testing.T) {
	r := newRig(t, "cpu")
	for text, x := range map[string]*aten.Tensor{
		"tensor([[1., 2.],\n        [3., 4.]])":              of(r, []float32{1, 2, 3, 4}, 2, 2),
		"tensor([ 0.5000, -1.2500,     nan,     inf])":       of(r, []float32{0.5, -1.25, nan, inf}),
		"tensor([1.0000e-05, 1.0000e+00])":                   of(r, []float32{1e-5, 1}),
		"tensor([ 1, -2], dtype=torch.int8)":                 of(r, []int8{1, -2}),
		"tensor([ True, False])":                             of(r, []bool{true, false}),
		"tensor(2.5000, dtype=torch.float64)":                r.Adopt(aten.FromScalar(2.5)),
		"tensor([], size=(0, 3), dtype=torch.int64)":         of(r, []int64{}, 0, 3),
		"tensor([   0,    1,    2,  ..., 1998, 1999, 2000])": r.Arange(2001),
		"tensor([[[0]],\n\n        [[1]]])":                  of(r, []int{0, 1}, 2, 1, 1),
		"tensor(..., device='meta', size=(2,))":              r.Zeros([]int{2}, with.Device("meta")),
		"tensor([ 0,  1,  2,  3,  4,  5,  6,  7,  8,  9, 10, 11, 12, 13, 14, 15, 16, 17,\n" +
			"        18, 19])": r.Arange(20),
	} {
		if x.String() != text {
			t.Errorf("got\n%v\nwant\n%s", x, text)
		}
	}
}
