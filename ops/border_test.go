package ops_test

import (
	"slices"
	"testing"

	"github.com/aten/aten"
)

func TestLargePadding(t *testing.T) {
	for _, side := range []int{9, 40} {
		const planes, border = 32, 3
		s := aten.NewScope()
		defer s.Close()
		padded := side + 2*border
		source := func(i int) int { return min(max(i%padded-border, 0), side-1) }
		x := s.Reshape(s.Arange(planes*side*side), []int{planes, side, side})
		y := s.ReplicationPad2d(x, slices.Repeat([]int{border}, 4))
		checkElements(t, s, y, planes*padded*padded, func(i int) int {
			return (i/padded/padded*side+source(i/padded))*side + source(i)
		})
	}
}
