package aten_test

import (
	"errors"
	"fmt"
	"math"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/mode"
)

func ExampleElements() {
	s := aten.NewScope()
	defer s.Close()
	x := s.Adopt(aten.FromNested([][]int{{1, 2}, {3, 4}}))
	for at, value := range aten.Elements[int](s, s.Transpose(x, 0, 1)) {
		fmt.Println(at, value)
	}
	// Output:
	// [0 0] 1
	// [0 1] 3
	// [1 0] 2
	// [1 1] 4
}

func ExampleRows() {
	s := aten.NewScope()
	defer s.Close()
	for i, row := range aten.Rows(s, s.View(s.Arange(6), []int{2, 3})) {
		fmt.Println(i, row)
	}
	// Output:
	// 0 tensor([0, 1, 2])
	// 1 tensor([3, 4, 5])
}

func ExampleBatches() {
	s := aten.NewScope()
	defer s.Close()
	for start, batch := range aten.Batches(s, s.Arange(5), 2) {
		fmt.Println(start, batch)
	}
	// Output:
	// 0 tensor([0, 1])
	// 2 tensor([2, 3])
	// 4 tensor([4])
}

func TestIteratorsReleaseTheirViews(t *testing.T) {
	var s aten.Scope
	defer s.Close()
	var seen []*aten.Tensor
	for i, row := range aten.Rows(&s, s.Arange(5)) {
		if seen = append(seen, row); i == 1 {
			break
		}
	}
	for _, batch := range aten.Batches(&s, s.Arange(5), math.MaxInt) {
		seen = append(seen, batch)
	}
	if len(seen) != 3 || seen[0].Live() || seen[1].Live() || seen[2].Live() || s.Err() != nil {
		t.Errorf("got %v, %v; want 3 released views", seen, s.Err())
	}
}

func TestIteratorsLeaveErrorsInTheScope(t *testing.T) {
	never := func(int, *aten.Tensor) bool { t.Error("the loop ran"); return false }
	for cause, loop := range map[error]func(s *aten.Scope){
		aten.ErrReleased: func(s *aten.Scope) { aten.Rows(s, nil)(never) },
		aten.ErrShape:    func(s *aten.Scope) { aten.Rows(s, s.Sum(s.Arange(2)))(never) },
		aten.ErrArgument: func(s *aten.Scope) { aten.Batches(s, s.Arange(2), 0)(never) },
		aten.ErrDType:    func(s *aten.Scope) { aten.Elements[bool](s, s.Arange(2))(nil) },
	} {
		var s aten.Scope
		if loop(&s); !errors.Is(s.Err(), cause) {
			t.Errorf("got %v, want %v", s.Err(), cause)
		}
		s.Close()
	}
}

func TestRowsPassThroughTheScopesModes(t *testing.T) {
	r := newRig(t, "cpu")
	x := r.Zeros([]int{3, 2})
	var counter mode.Counter
	r.Use(counter.Mode)
	for range aten.Rows(r.Scope, x) {
	}
	if got := counter.Counts()["aten::select.int"]; got != 3 {
		t.Errorf("the mode saw %d views, want 3", got)
	}
}
