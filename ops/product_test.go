package ops_test

import (
	"slices"
	"testing"

	"github.com/aten/aten"
)

func TestProductMayOverwriteItsFactor(t *testing.T) {
	s := aten.NewScope()
	defer s.Close()
	x := s.Adopt(aten.FromSlice([]float32{1, 2, 3, 4}, 2, 2))
	got, err := aten.ToSlice[float32](s.MmOut(x, x, x))
	if want := []float32{7, 10, 15, 22}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, want %v; errors: %v, %v", got, want, s.Err(), err)
	}
}
