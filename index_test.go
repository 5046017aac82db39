package aten_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/with"
)

func ExampleScope_Index() {
	s := aten.NewScope()
	defer s.Close()
	x := s.Reshape(s.Arange(48), []int{2, 8, -1})
	mask := s.Adopt(aten.FromSlice([]bool{true, false, true}, 3))

	// x[1, ..., 2:8:2, None, mask]
	y := s.Index(x, aten.At(1), aten.Ellipsis, aten.Range(2, 8).Every(2), aten.NewAxis, aten.Pick(mask))
	fmt.Println(y.Sizes(), s.Err())
	fmt.Println(aten.ToSlice[int](y))
	// Output:
	// [3 1 2] <nil>
	// [30 32 36 38 42 44] <nil>
}

func ExampleScope_Assign() {
	s := aten.NewScope()
	defer s.Close()
	x := s.Zeros([]int{2, 4})

	s.Assign(x, s.Arange(3), aten.All, aten.From(1))   // x[:, 1:] = arange(3)
	s.AssignScalar(x, -1, aten.Pick(s.GtScalar(x, 1))) // x[x > 1] = -1
	s.AssignScalar(x, 7, aten.At(-1), aten.Every(2))   // x[-1, ::2] = 7
	fmt.Println(aten.ToSlice[float32](x))
	// Output: [0 0 1 -1 7 0 7 -1] <nil>
}

func TestIndexFollowsPython(t *testing.T) {
	s := aten.NewScope()
	defer s.Close()
	x := s.Reshape(s.Arange(12), []int{2, 3, 2})
	swap := aten.Pick(s.Adopt(aten.FromSlice([]int{1, 0}, 2)))
	one, yes := aten.Pick(s.Full([]int{}, 1)), aten.Pick(s.Full([]int{}, true))
	plane := aten.Pick(s.GtScalar(s.Index(x, aten.Ellipsis, aten.At(0)), 6))
	type subs = []aten.Subscript
	for _, c := range []struct {
		python      string
		subscripts  subs
		sizes, want []int
		view        bool
	}{
		{"x[...]", subs{aten.Ellipsis}, []int{2, 3, 2}, []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, true},
		{"x[-1, :-1, None]", subs{aten.At(-1), aten.UpTo(-1), aten.NewAxis}, []int{2, 1, 2}, []int{6, 7, 8, 9}, true},
		{"x[one, 1:99]", subs{one, aten.Range(1, 99)}, []int{2, 2}, []int{8, 9, 10, 11}, true},
		{"x[swap, :, swap]", subs{swap, aten.All, swap}, []int{2, 3}, []int{7, 9, 11, 0, 2, 4}, false},
		{"x[0, :, swap]", subs{aten.At(0), aten.All, swap}, []int{3, 2}, []int{1, 0, 3, 2, 5, 4}, false},
		{"x[plane, swap]", subs{plane, swap}, []int{2}, []int{9, 10}, false},
		{"x[0, 0, True]", subs{aten.At(0), aten.At(0), yes}, []int{1, 2}, []int{0, 1}, false},
	} {
		y := s.Index(x, c.subscripts...)
		got, err := aten.ToSlice[int](y)
		if err = errors.Join(s.Err(), err); err != nil {
			t.Fatalf("%s: %v", c.python, err)
		}
		if !slices.Equal(y.Sizes(), c.sizes) || !slices.Equal(got, c.want) || y.SharesStorage(x) != c.view || y == x {
			t.Errorf("%s = %v %v, view %t; want %v %v, view %t",
				c.python, y.Sizes(), got, y.SharesStorage(x), c.sizes, c.want, c.view)
		}
	}
}

func TestAssignConvertsAndBroadcasts(t *testing.T) {
	s := aten.NewScope()
	defer s.Close()
	x := s.Zeros([]int{3, 2})
	s.Assign(x, s.Reshape(s.ArangeStart(1, 3), []int{1, 1, 2}), aten.Pick(s.Adopt(aten.FromSlice([]int{0, -1}, 2))))
	if got, err := aten.ToSlice[float32](x); s.Err() != nil || !slices.Equal(got, []float32{1, 2, 0, 0, 1, 2}) {
		t.Errorf("got %v, with errors %v and %v", got, s.Err(), err)
	}
}

func TestBadSubscriptsAreErrors(t *testing.T) {
	for _, c := range []struct {
		subscripts []aten.Subscript
		want       error
	}{
		{[]aten.Subscript{aten.At(2)}, aten.ErrIndex},
		{[]aten.Subscript{aten.All, aten.All, aten.All}, aten.ErrIndex},
		{[]aten.Subscript{aten.Ellipsis, aten.Ellipsis}, aten.ErrArgument},
		{[]aten.Subscript{aten.Every(0)}, aten.ErrArgument},
		{[]aten.Subscript{aten.Pick(nil)}, aten.ErrArgument},
		{[]aten.Subscript{nil}, aten.ErrArgument},
	} {
		s := aten.NewScope()
		if s.Index(s.Zeros([]int{2, 3}), c.subscripts...); !errors.Is(s.Err(), c.want) {
			t.Errorf("%v: got %v, want %v", c.subscripts, s.Err(), c.want)
		}
		s.Close()
	}
}

func TestPositionOutOfRangeIsNamedAndWritesNothing(t *testing.T) {
	s := aten.NewScope()
	defer s.Close()
	x, values := s.Zeros([]int{3}), s.Ones([]int{2})
	for _, bad := range []int{3, -4, 1 << 62} {
		index := s.Full([]int{2}, bad, with.DType(aten.Int64))
		s.AssignScalar(index, 0, aten.At(0))
		for name, args := range map[string][]any{
			"aten::index_put_":   {x, []*aten.Tensor{index}, values},
			"aten::scatter_.src": {x, 0, index, values},
			"aten::scatter_add_": {x, 0, index, values},
			"aten::index_copy_":  {x, 0, index, values},
			"aten::index_select": {x, 0, index},
		} {
			_, err := s.Call(name, args...)
			want := fmt.Sprint(bad, " in dimension 0, of size 3")
			if !errors.Is(err, aten.ErrIndex) || !strings.Contains(err.Error(), want) {
				t.Errorf("%s at %d: got %v", name, bad, err)
			}
			if got, _ := aten.ToSlice[float32](x); !slices.Equal(got, []float32{0, 0, 0}) {
				t.Fatalf("%s at %d left %v", name, bad, got)
			}
		}
	}
}
