package ops_test

import (
	"errors"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/graph"
	"github.com/aten/aten/with"
)

// A graph cannot read the lengths of the bags, so it cuts them into runs, and checks the offsets on the device.
func TestCapturedBags(t *testing.T) {
	const greatest = 2
	s := aten.NewScope()
	defer s.Close()
	weight, indices := s.Unsqueeze(s.Arange(10, with.DType(aten.Float32)), 1), s.Arange(10)
	bags, err := graph.Capture("cpu", func(s *aten.Scope, in []*aten.Tensor) []*aten.Tensor {
		sums, _, _, _ := s.EmbeddingBag(weight, indices, in[0])
		maxima, _, _, _ := s.EmbeddingBag(weight, indices, in[0], with.Mode(greatest))
		return []*aten.Tensor{sums, maxima}
	})
	if err != nil {
		t.Fatal(err)
	}
	defer bags.Close()
	run := func(offsets ...int) ([]*aten.Tensor, error) {
		return bags.Run(t.Context(), s, s.Adopt(aten.FromSlice(offsets)))
	}
	for _, c := range []struct{ offsets, sums, maxima []int }{
		{[]int{0, 2, 4, 6, 8}, []int{1, 5, 9, 13, 17}, []int{1, 3, 5, 7, 9}},
		{[]int{0, 0, 1, 9, 10}, []int{0, 0, 36, 9, 0}, []int{0, 0, 8, 9, 0}},
	} {
		out, err := run(c.offsets...)
		if err != nil {
			t.Fatal(err)
		}
		checkElements(t, s, out[0], len(c.sums), func(i int) int { return c.sums[i] })
		checkElements(t, s, out[1], len(c.maxima), func(i int) int { return c.maxima[i] })
	}
	if _, err := run(0, 5, 3, 7, 9); !errors.Is(err, aten.ErrIndex) {
		t.Errorf("offsets that fall gave %v", err)
	}
}
