package ops_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/with"
)

// These tests reach the sizes from which indexing and padding take other paths than in the recorded cases.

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

func TestLargeIndexSelect(t *testing.T) {
	const n = 260
	s := aten.NewScope()
	defer s.Close()
	x, backward := s.Reshape(s.Arange(n*n), []int{n, n}), s.Flip(s.Arange(n), []int{0})
	checkElements(t, s, s.IndexSelect(x, 0, backward), n*n, func(i int) int { return (n-1-i/n)*n + i%n })
	checkElements(t, s, s.IndexSelect(x, 1, backward), n*n, func(i int) int { return i/n*n + n - 1 - i%n })
}

func TestLargeGathers(t *testing.T) {
	const n = 260
	s := aten.NewScope()
	defer s.Close()
	x, backward := s.Reshape(s.Arange(n*n), []int{n, n}), s.Expand(s.Flip(s.Arange(n), []int{0}), []int{n, n})
	mirrored := func(i int) int { return (n-1-i%n)*n + i/n }
	checkElements(t, s, s.Gather(s.T(x), 1, backward), n*n, mirrored)
	rows := s.Unsqueeze(s.Arange(n), 1)
	checkElements(t, s, s.IndexTensors(x, []*aten.Tensor{backward, rows}), n*n, mirrored)
}

func TestMasksOfSeveralChunks(t *testing.T) {
	for _, n := range []int{128, 129, 256, 1000} {
		for _, step := range []int{1, 3} {
			s := aten.NewScope()
			defer s.Close()
			x, kept := s.Arange(n), (n+step-1)/step
			mask := s.EqScalar(s.RemainderScalar(x, step), 0)
			checkElements(t, s, s.Nonzero(mask), kept, func(i int) int { return i * step })
			checkElements(t, s, s.MaskedSelect(s.Neg(x), mask), kept, func(i int) int { return -i * step })
		}
	}
}

func TestLargeScatter(t *testing.T) {
	const n = 70_000
	s := aten.NewScope()
	defer s.Close()
	x, backward := s.Arange(n), s.Flip(s.Arange(n), []int{0})
	reversed := func(i int) int { return n - 1 - i }
	checkElements(t, s, s.ScatterInPlace(x, 0, backward, s.Clone(x)), n, reversed)
	for _, bad := range []int{-1, n} {
		s.AssignScalar(backward, bad, aten.At(n/2))
		if _, err := s.Call("aten::scatter_.value", x, 0, backward, 0); !errors.Is(err, aten.ErrIndex) {
			t.Errorf("position %d: got %v", bad, err)
		}
		checkElements(t, s, x, n, reversed)
	}
}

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
