package ops_test

import (
	"errors"
	"testing"

	"github.com/aten/aten"
)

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
	order, flipped := s.Select(backward, 0, 0), func(i int) int { return i%n*n + n - 1 - i/n }
	checkElements(t, s, s.IndexSelect(s.T(x), 0, order), n*n, flipped)
	checkElements(t, s, s.IndexTensors(s.T(x), []*aten.Tensor{order}), n*n, flipped)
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
