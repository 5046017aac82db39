package aten_test

import (
	"errors"
	"fmt"
	"log"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/aten/aten"
)

func ExampleFromNested() {
	x, err := aten.FromNested([][]float32{{1, 2, 3}, {4, 5, 6}})
	if err != nil {
		log.Fatal(err)
	}
	defer x.Release()
	rows, err := aten.ToNested[[][]float64](x)
	fmt.Println(x.Sizes(), rows, err)
	// Output: [2 3] [[1 2 3] [4 5 6]] <nil>
}

func survivesNesting[S any](t *testing.T, values S, sizes ...int) {
	t.Helper()
	x, err := aten.FromNested(values)
	if err != nil || !slices.Equal(x.Sizes(), sizes) {
		t.Fatalf("FromNested(%#v) has sizes %v, %v; want %v", values, x.Sizes(), err, sizes)
	}
	defer x.Release()
	if back, err := aten.ToNested[S](x); err != nil || !reflect.DeepEqual(back, values) {
		t.Errorf("%#v came back as %#v, %v", values, back, err)
	}
}

func TestNestedRoundTrip(t *testing.T) {
	type celsius float32
	type readings []celsius
	survivesNesting(t, 2.5)
	survivesNesting(t, []bool{true, false}, 2)
	survivesNesting(t, [][][]int16{{{1, 2}, {3, 4}, {5, 6}}, {{7, 8}, {9, 10}, {11, 12}}}, 2, 3, 2)
	survivesNesting(t, []readings{{1}, {2}}, 2, 1)
	survivesNesting(t, [][]int{}, 0, 0)
	survivesNesting(t, [][]uint8{{}, {}}, 2, 0)
}

func TestNestedArrays(t *testing.T) {
	var s aten.Scope
	defer s.Close()
	want := [][]int{{1, 2, 3}, {4, 5, 6}}
	for i, x := range []*aten.Tensor{
		s.Adopt(aten.FromNested([2][3]int{{1, 2, 3}, {4, 5, 6}})),
		s.Adopt(aten.FromNested([][3]int8{{1, 2, 3}, {4, 5, 6}})),
		s.Adopt(aten.FromNested([2][]int32{{1, 2, 3}, {4, 5, 6}})),
		s.Transpose(s.Adopt(aten.FromNested([][2]int{{1, 4}, {2, 5}, {3, 6}})), 0, 1),
	} {
		if got, err := aten.ToNested[[][]int](x); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("case %d: got %v, %v", i, got, errors.Join(s.Err(), err))
		}
	}
	if x := s.Adopt(aten.FromNested([][3]int(nil))); !slices.Equal(x.Sizes(), []int{0, 3}) {
		t.Errorf("no rows of 3 have sizes %v", x.Sizes())
	}
}

func TestNestedRefusals(t *testing.T) {
	type endless []endless
	var s aten.Scope
	defer s.Close()
	matrix := s.Zeros([]int{2, 2})
	failure := func(_ any, err error) error { return err }
	for _, c := range []struct {
		err, cause error
		text       string
	}{
		{failure(aten.FromNested([][][]int{{{1}, {2}}, {{3}, {4, 5}}})), aten.ErrShape, "at [1 1] has length 2"},
		{failure(aten.FromNested([][]int{nil, {1}})), aten.ErrShape, "at [1] has length 1"},
		{failure(aten.FromNested([]string{"a"})), aten.ErrDType, "holds string"},
		{failure(aten.FromNested[any](nil)), aten.ErrDType, "holds interface"},
		{failure(aten.FromNested(endless{})), aten.ErrDType, "endless"},
		{failure(aten.ToNested[[]float32](matrix)), aten.ErrShape, "[2 2] cannot be read as []float32"},
		{failure(aten.ToNested[[][]int](matrix)), aten.ErrDType, "float32"},
		{failure(aten.ToNested[[][2]float32](matrix)), aten.ErrArgument, "arrays"},
		{failure(aten.ToNested[[][]float32](s.Zeros([]int{1 << 40, 0}))), aten.ErrShape, "empty slices"},
		{failure(aten.ToNested[[]float32](nil)), aten.ErrArgument, ""},
		{failure(aten.Wrap([]int{1, 2, 3}, 2)), aten.ErrShape, "not 3"},
		{failure(aten.Wrap([]int{1}, -1, -1)), aten.ErrShape, "negative"},
		{failure(aten.WrapStrided([]int{1, 2, 3}, []int{2}, []int{3})), aten.ErrShape, "needs 32 bytes"},
		{failure(aten.WrapStrided([]int{1, 2, 3}, []int{2}, []int{-1})), aten.ErrShape, ""},
	} {
		if !errors.Is(c.err, c.cause) || !strings.Contains(c.err.Error(), c.text) {
			t.Errorf("got %v, want %v with %q", c.err, c.cause, c.text)
		}
	}
}

func ExampleWrap() {
	samples := []float32{-1, 0.5, 2, -3}
	s := aten.NewScope()
	s.ReluInPlace(s.Adopt(aten.Wrap(samples)))
	s.Close()
	fmt.Println(samples, s.Err())
	// Output: [0 0.5 2 0] <nil>
}

func TestWrapStaysInsideItsSlice(t *testing.T) {
	for n := range 70 {
		var s aten.Scope
		values := make([]float32, n+2)
		x := s.Adopt(aten.Wrap(values[1 : n+1]))
		total, err := aten.ToNested[float32](s.Sum(s.AddScalarInPlace(x, 1)))
		s.Close()
		if err != nil || total != float32(n) || values[0] != 0 || values[n+1] != 0 {
			t.Fatalf("%d elements: total %v of %v, %v", n, total, values, errors.Join(s.Err(), err))
		}
	}
}

func BenchmarkConversions(b *testing.B) {
	const side = 4096
	flat := slices.Repeat([]float32{1}, side*side)
	rows, plain := slices.Collect(slices.Chunk(flat, side)), slices.Clone(flat)
	x, err := aten.FromSlice(flat, side, side)
	if err != nil {
		b.Fatal(err)
	}
	defer x.Release()
	run := func(name string, convert func() error) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(4 * side * side)
			for b.Loop() {
				if err := convert(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	released := func(t *aten.Tensor, err error) error { t.Release(); return err }
	run("copy", func() error { copy(plain, flat); return nil })
	run("slices.Clone", func() error { plain = slices.Clone(flat); return nil })
	run("FromSlice", func() error { return released(aten.FromSlice(flat)) })
	run("FromNested", func() error { return released(aten.FromNested(rows)) })
	run("Wrap", func() error { return released(aten.Wrap(flat)) })
	run("ToSlice", func() error { _, err := aten.ToSlice[float32](x); return err })
	run("ToNested", func() error { _, err := aten.ToNested[[][]float32](x); return err })
}
