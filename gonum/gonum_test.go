package gonum_test

import (
	"errors"
	"fmt"
	"log"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/aten/aten"
	"github.com/aten/aten/gonum"
)

func Example() {
	s := aten.NewScope()
	defer s.Close()
	x := s.Adopt(gonum.Wrap(mat.NewDense(2, 2, []float64{1, 2, 3, 4})))
	square, err := gonum.ToDense(s.Matmul(x, x))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v %.0f\n", square.RawMatrix().Data, mat.Det(square))
	// Output: [7 10 15 22] 4
}

func counting() *mat.Dense { return mat.NewDense(3, 3, []float64{1, 2, 3, 4, 5, 6, 7, 8, 9}) }

func TestRoundTrip(t *testing.T) {
	m := counting()
	for _, want := range []mat.Matrix{
		m, m.T(), m.Slice(1, 3, 0, 2), m.Slice(0, 1, 1, 3).T(), m.ColView(1), m.RowView(1).T(), new(mat.Dense),
		mat.NewSymDense(3, m.RawMatrix().Data), mat.NewTriDense(3, mat.Lower, m.RawMatrix().Data),
		mat.NewDiagDense(2, []float64{1, 2}), new(mat.SymDense),
	} {
		x, err := gonum.FromMatrix(want)
		if err != nil || !x.IsContiguous() {
			t.Fatalf("%T: strides %v, %v", want, x.Strides(), err)
		}
		if got, err := gonum.ToDense(x); err != nil || !mat.Equal(got, want) {
			t.Errorf("%T came back as %v, %v", want, got, err)
		}
		x.Release()
	}
}

func TestWrapSharesAndFromMatrixDoesNot(t *testing.T) {
	var s aten.Scope
	defer s.Close()
	m := counting()
	s.FillInPlace(s.Adopt(gonum.FromMatrix(m)), -1)
	s.FillInPlace(s.Adopt(gonum.Wrap(m.Slice(1, 3, 1, 3).(*mat.Dense))), 0)
	s.NegInPlace(s.Adopt(gonum.WrapVector(m.ColView(0).(*mat.VecDense))))
	if got := m.RawMatrix().Data; s.Err() != nil || !slices.Equal(got, []float64{-1, 2, 3, -4, 0, 0, -7, 0, 0}) {
		t.Errorf("got %v, %v", got, s.Err())
	}
}

func TestVectorsAndRefusals(t *testing.T) {
	var s aten.Scope
	defer s.Close()
	if v, err := gonum.ToVector(s.Arange(3)); err != nil || !slices.Equal(v.RawVector().Data, []float64{0, 1, 2}) {
		t.Errorf("got %v, %v", v, err)
	}
	if v, err := gonum.ToVector(s.Arange(0)); err != nil || !v.IsEmpty() {
		t.Errorf("got %v, %v; want the empty vector", v, err)
	}
	if _, err := gonum.ToDense(s.Arange(3)); !errors.Is(err, aten.ErrShape) {
		t.Errorf("one dimension: %v", err)
	}
	if _, err := gonum.ToDense(nil); !errors.Is(err, aten.ErrArgument) {
		t.Errorf("nil tensor: %v", err)
	}
	if _, err := gonum.FromMatrix(nil); !errors.Is(err, aten.ErrArgument) {
		t.Errorf("nil matrix: %v", err)
	}
}

func BenchmarkConversions(b *testing.B) {
	const side = 3000
	m := mat.NewDense(side, side, slices.Repeat([]float64{1}, side*side))
	x, err := gonum.Wrap(m)
	if err != nil {
		b.Fatal(err)
	}
	for name, convert := range map[string]func() error{
		"FromMatrix": func() error { t, err := gonum.FromMatrix(m); t.Release(); return err },
		"ToDense":    func() error { _, err := gonum.ToDense(x); return err },
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(8 * side * side)
			for b.Loop() {
				if err := convert(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
