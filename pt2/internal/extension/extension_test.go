package extension

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/with"
)

// The expected values are torchvision's.

func TestNMS(t *testing.T) {
	s := aten.NewScope()
	defer s.Close()
	boxes := s.Adopt(aten.FromNested([][]float32{{0, 0, 4, 4}, {1, 0, 5, 4}, {2, 0, 6, 4}, {9, 9, 9, 9}, {0, 0, 4, 2}}))
	scores := s.Adopt(aten.FromSlice([]float32{3, 2, 1, 5, 3}))
	for n, want := range map[int][]int64{5: {3, 0, 4, 2}, 0: {}} {
		results, err := s.Call("torchvision::nms", s.Narrow(boxes, 0, 0, n), s.Narrow(scores, 0, 0, n), 0.5)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := aten.ToSlice[int64](results[0].Tensor()); err != nil || !slices.Equal(got, want) {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}
	}
	if _, err := s.Call("torchvision::nms", boxes, boxes, 0.5); !errors.Is(err, aten.ErrShape) {
		t.Errorf("a matrix of scores gives %v", err)
	}
}

func TestRoIAlign(t *testing.T) {
	s := aten.NewScope()
	defer s.Close()
	images := s.View(s.RemainderScalar(s.Square(s.Arange(40, with.DType(aten.Float32))), 7), []int{2, 1, 4, 5})
	regions := [][]float32{{1, 1, 0.5, 9, 7}, {0, -5, -3, 4, 14}, {0, 3, 3, 3, 3}}
	for _, c := range []struct {
		regions [][]float32
		samples int
		aligned bool
		want    []float64
		cause   error
	}{
		{regions, 0, false, []float64{2.17969, 1.78906, 0.29938, 1.15934, 3.5, 3.25}, nil},
		{regions, 2, true, []float64{2.03906, 2.09375, 0, 0.36719, 1, 1}, nil},
		{regions, -1, true, []float64{1.99805, 1.95703, 0, 0.97184, 0, 0}, nil},
		{regions[2:], 0, true, []float64{0, 0}, nil},
		{nil, 0, true, nil, nil},
		{[][]float32{{2, 0, 0, 1, 1}}, 0, true, nil, aten.ErrIndex},
		{[][]float32{{0, 0, 0, 1e30, 1}}, 0, true, nil, aten.ErrValue},
		{[][]float32{{0, 0, 0, float32(math.NaN()), 1}}, 0, true, nil, aten.ErrValue},
		{regions, math.MaxInt, true, nil, aten.ErrValue},
	} {
		rows := s.Adopt(aten.FromSlice(slices.Concat(c.regions...), len(c.regions), 5))
		results, err := s.Call("torchvision::roi_align", images, rows, 0.5, 1, 2, c.samples, c.aligned)
		var got []float64
		if err == nil {
			got, err = aten.ToSlice[float64](results[0].Tensor())
		}
		near := func(a, b float64) bool { return math.Abs(a-b) < 1e-5 }
		if !errors.Is(err, c.cause) || !slices.EqualFunc(got, c.want, near) {
			t.Errorf("%+v gives %v, %v", c, got, err)
		}
	}
}
