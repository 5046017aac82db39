package measure

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/aten/aten"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/tensor"
)

// A fake is a contender whose calls each take the same time. It keeps how many each turn had.
type fake struct {
	pace  time.Duration
	turns []int
}

func (f *fake) time(calls, _ int) (time.Duration, error) {
	f.turns = append(f.turns, calls)
	return time.Duration(calls) * f.pace, nil
}

func TestTurnsFitTheBudget(t *testing.T) {
	for _, test := range []struct {
		pace  time.Duration
		queue int
		want  []int
	}{
		{time.Microsecond, 0, []int{1, 1000, 1000, 1000, 1000}},
		{100 * time.Microsecond, 50, []int{1, 50, 50}},
		{5 * time.Millisecond, 0, []int{1, 1, 1}},
		{time.Second, 50, []int{1}},
	} {
		f := fake{pace: test.pace}
		times, err := Plan{Budget: 4 * time.Millisecond, Rounds: 4, Queue: test.queue}.InTurns(f.time)
		if err != nil || !slices.Equal(f.turns, test.want) {
			t.Fatalf("calls of %v: turns of %v, want %v; %v", test.pace, f.turns, test.want, err)
		}
		if got := float64(times[0].Median()); math.Abs(got/test.pace.Seconds()-1) > 1e-9 {
			t.Errorf("calls of %v took %g s", test.pace, got)
		}
	}
}

func floats(values ...float64) Sample {
	s := Sample{DType: "float32", Sizes: []int{len(values)}}
	for _, v := range values {
		s.add(tensor.FloatScalar(v))
	}
	return s
}

func TestSameValues(t *testing.T) {
	inf, nan := math.Inf(1), math.NaN()
	want := floats(1, inf, nan)
	if err := SameValues(floats(1.00001, inf, nan), want); err != nil {
		t.Error(err)
	}
	for _, got := range []Sample{
		floats(1.001, inf, nan), floats(nan, inf, nan), floats(1, 1e30, nan), floats(1, inf, 0), floats(1, inf),
	} {
		if SameValues(got, want) == nil {
			t.Errorf("%v passed", got)
		}
	}
}

func TestDistance(t *testing.T) {
	if got, err := Distance(floats(3, 5), floats(3, 4)); err != nil || got != 0.2 {
		t.Errorf("got %v, %v, want 0.2", got, err)
	}
	if got, _ := Distance(floats(3, math.NaN()), floats(3, 4)); got <= 1 {
		t.Errorf("a NaN is at distance %v", got)
	}
}

func TestSamplesEndAtTheLastElement(t *testing.T) {
	s := aten.NewScope()
	defer s.Close()
	values := make([]int32, 10_000)
	for i := range values {
		values[i] = int32(i)
	}
	all, err := Samples(dispatch.Tensor(s.Adopt(aten.FromSlice(values, 100, 100))), dispatch.Int(7))
	if err != nil || len(all) != 2 {
		t.Fatal(all, err)
	}
	if got := all[0]; got.len() != 2000 || got.at(0) != 4 || got.at(1999) != 9999 || all[1].at(0) != 7 {
		t.Errorf("%d samples from %v to %v, then %v", got.len(), got.at(0), got.at(got.len()-1), all[1].at(0))
	}
}
