package ops_test

import (
	"errors"
	"math"
	"testing"

	"github.com/aten/aten"
)

// A large channels-last group norm goes by way of each channel's moments, and must agree with a contiguous one.
func TestChannelsLastGroupNorm(t *testing.T) {
	const n, c, h, w, groups = 2, 12, 31, 29, 3
	s := aten.NewScope()
	defer s.Close()
	wave := func(count int) *aten.Tensor { return s.Sin(s.Arange(count)) }
	x := s.Permute(s.Add(s.Reshape(wave(n*h*w*c), []int{n, h, w, c}), wave(c)), []int{0, 3, 1, 2})
	for _, parameters := range [][2]any{{wave(c), s.Cos(wave(c))}, {wave(c), nil}, {nil, wave(c)}, {nil, nil}} {
		results := func(x *aten.Tensor) (all []float32) {
			out, err := s.Call("aten::native_group_norm", x, parameters[0], parameters[1], n, c, h*w, groups, 1e-5)
			for _, v := range out {
				values, failed := aten.ToSlice[float32](v.Tensor())
				all, err = append(all, values...), errors.Join(err, failed)
			}
			if err = errors.Join(err, s.Err()); err != nil {
				t.Fatal(err)
			}
			return all
		}
		got, want := results(x), results(s.Contiguous(x))
		for i := range want {
			if !(math.Abs(float64(got[i]-want[i])) < 1e-5) {
				t.Fatalf("element %d is %v, want %v", i, got[i], want[i])
			}
		}
	}
}
