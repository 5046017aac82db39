package ops_test

import (
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/with"
)

// PyTorch's index for such a window lies past the plane, and differs between its layouts.
func TestMaxPoolOfNothingHasNoIndex(t *testing.T) {
	s := aten.NewScope()
	defer s.Close()
	values, indices := s.MaxPool1dWithIndices(s.Ones([]int{3, 2}), []int{2}, with.Padding(1), with.Dilation(3))
	checkElements(t, s, s.Isneginf(values), 3, func(int) int { return 1 })
	checkElements(t, s, indices, 3, func(int) int { return -1 })
}
