package ops_test

import (
	"errors"
	"testing"

	"github.com/aten/aten"
)

// The recorded cases in testdata hold what PyTorch does. The tests here reach what those cannot:
// the strides of results, and the sizes from which operators take other paths.

// checkElements fails unless element i of x, in row-major order, is want(i) for each of n.
func checkElements(t *testing.T, s *aten.Scope, x *aten.Tensor, n int, want func(i int) int) {
	t.Helper()
	got, err := aten.ToSlice[int](s.ToDType(x, aten.Int64))
	if err = errors.Join(s.Err(), err); err != nil || len(got) != n {
		t.Fatalf("got %d elements and error %v, want %d", len(got), err, n)
	}
	for i, v := range got {
		if v != want(i) {
			t.Fatalf("element %d is %d, want %d", i, v, want(i))
		}
	}
}
