package mode_test

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/internal/casetest"
	"github.com/aten/aten/internal/testdevice"
	"github.com/aten/aten/mode"
)

func init() {
	double := func(s *aten.Scope, x *aten.Tensor) *aten.Tensor { return s.Add(x, x) }
	if _, err := aten.Define("demo::twice(Tensor x) -> Tensor", double); err != nil {
		panic(err)
	}
}

func ExampleLog() {
	s := aten.NewScope()
	defer s.Close()
	s.Use(mode.Log(os.Stdout))
	x := s.Ones([]int{2, 3})
	if _, err := s.Call("demo::twice", x); err == nil {
		s.Unsqueeze(x, 5)
	}
	// Output:
	// aten::ones([2, 3]) on cpu -> float32[2 3]
	// demo::twice(float32[2 3]) on cpu
	//   aten::add.Tensor(float32[2 3], float32[2 3], alpha=1) on cpu -> float32[2 3]
	// -> float32[2 3]
	// aten::unsqueeze(float32[2 3], 5) on cpu -> error: argument dim: index out of range: dimension 5 is not in [-3, 2]
}

func twice(t *testing.T, s *aten.Scope, x *aten.Tensor) {
	if _, err := s.Call("demo::twice", x); err != nil {
		t.Error(err)
	}
}

func TestModesStackAndComeOff(t *testing.T) {
	s := aten.NewScope()
	defer s.Close()
	var inner, outer mode.Counter
	s.Use(inner.Mode)
	x := s.Ones([]int{2})
	remove := s.Use(outer.Mode)
	twice(t, s, x)
	remove()
	s.Add(x, x)
	if !maps.Equal(inner.Counts(), map[string]int{"aten::ones": 1, "demo::twice": 1, "aten::add.Tensor": 2}) {
		t.Errorf("the inner mode counted %v", inner.Counts())
	}
	if want := map[string]int{"demo::twice": 1, "aten::add.Tensor": 1}; !maps.Equal(outer.Counts(), want) {
		t.Errorf("the outer mode counted %v", outer.Counts())
	}
}

// TestEveryOperatorUnderEveryMode checks that modes change no outcome, and that a sound device raises no alarm.
func TestEveryOperatorUnderEveryMode(t *testing.T) {
	device := testdevice.Register(t, testdevice.Full{Runner: testdevice.OnCPU})
	cases := casetest.Own(t)
	if testing.Short() {
		cases = casetest.Sample(cases, 1)
	}
	for _, c := range cases {
		s := aten.NewScope()
		shadow := &mode.Shadow{Device: "cpu"}
		s.Use(shadow.Mode)
		s.Use(new(mode.Profiler).Mode)
		s.Use(mode.Log(new(bytes.Buffer)))
		if err := errors.Join(c.Run(s, device), shadow.Err()); err != nil {
			t.Errorf("%v: %v", c, err)
		}
		s.Close()
	}
}
