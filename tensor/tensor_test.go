package tensor

import (
	"errors"
	"math"
	"math/big"
	"testing"
)

func TestPromote(t *testing.T) {
	for _, c := range [][3]DType{
		{Bool, Uint8, Uint8}, {Uint8, Int8, Int16}, {Uint8, Int16, Int16}, {Int64, Float16, Float16},
		{Float16, BFloat16, Float32}, {BFloat16, Float64, Float64}, {0, Int32, Int32},
	} {
		if a, b := Promote(c[0], c[1]), Promote(c[1], c[0]); a != c[2] || b != c[2] {
			t.Errorf("%v with %v gives %v and %v, want %v", c[0], c[1], a, b, c[2])
		}
	}
}

func TestScalarConversions(t *testing.T) {
	for _, c := range []struct {
		from Scalar
		to   DType
		want string
		fits bool
	}{
		{IntScalar(-1), Uint8, "255", true},
		{IntScalar(256), Uint8, "0", false},
		{IntScalar(200), Int8, "-56", false},
		{FloatScalar(-2.9), Int16, "-2", true},
		{FloatScalar(0.1), Bool, "True", true},
		{FloatScalar(65520), Float16, "inf", false},
		{FloatScalar(math.Inf(-1)), Float16, "-inf", true},
		{FloatScalar(1 + 0x1p-8), BFloat16, "1.0", true},
		{FloatScalar(1 + 0x3p-8), BFloat16, "1.015625", true},
		{FloatScalar(math.NaN()), BFloat16, "nan", true},
		{IntScalar(math.MaxInt64), Int64, "9223372036854775807", true},
	} {
		if got := c.from.To(c.to).String(); got != c.want || c.from.Fits(c.to) != c.fits {
			t.Errorf("%v as %v is %s, fits %v; want %s, %v", c.from, c.to, got, c.from.Fits(c.to), c.want, c.fits)
		}
	}
}

func TestParseDevice(t *testing.T) {
	must(NewKey("gpu"))
	for name, want := range map[string]string{"cpu": "cpu", "gpu:0": "gpu", "gpu:3": "gpu:3"} {
		if got := must(ParseDevice(name)).String(); got != want {
			t.Errorf("%s reads as %s, want %s", name, got, want)
		}
	}
	for _, name := range []string{"", "tpu", "gpu:", "gpu:-1", "gpu:65536", "GPU"} {
		if _, err := ParseDevice(name); !errors.Is(err, ErrDevice) {
			t.Errorf("%q gives %v", name, err)
		}
	}
}

// A view is accepted only if its last element is in the storage, by arithmetic that cannot overflow.
func FuzzView(f *testing.F) {
	f.Add(2, 3, 3, 1, 0)
	f.Add(2, 3, 3, 1, 1)
	f.Add(0, 1<<50, 1, 1, 99)
	f.Add(1<<32+1, 1, 1<<32, 0, 0)
	f.Add(2, 2, math.MaxInt, math.MaxInt, 2)
	f.Add(2, 2, -1, 1, 1)
	x := must(testPool(1<<20).Empty(Float32, []int{6}, nil))
	f.Fuzz(func(t *testing.T, rows, columns, rowStride, columnStride, offset int) {
		v, err := x.View([]int{rows, columns}, []int{rowStride, columnStride}, offset)
		if err != nil || rows == 0 || columns == 0 {
			return
		}
		defer v.Release()
		reach := func(size, stride int) *big.Int {
			return new(big.Int).Mul(big.NewInt(int64(size-1)), big.NewInt(int64(stride)))
		}
		last := big.NewInt(int64(offset))
		last.Add(last, reach(rows, rowStride)).Add(last, reach(columns, columnStride))
		if min(rows, columns, rowStride, columnStride, offset) < 0 || last.Cmp(big.NewInt(6)) >= 0 {
			t.Errorf("accepted a view whose last element is %v", last)
		}
	})
}
