package ops_test

import (
	"math"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/with"
)

func TestPdistListsEveryPairInOrder(t *testing.T) {
	for _, n := range []int{128, 301} {
		s := aten.NewScope()
		defer s.Close()
		var want []int
		for i := range n {
			for j := i + 1; j < n; j++ {
				want = append(want, j*j-i*i)
			}
		}
		points := s.Unsqueeze(s.Square(s.Arange(n, with.DType(aten.Float32))), 1)
		checkElements(t, s, s.Pdist(points, with.P(math.Inf(1))), len(want), func(i int) int { return want[i] })
	}
}
