package mode_test

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/internal/testdevice"
	"github.com/aten/aten/mode"
	"github.com/aten/aten/replay"
	"github.com/aten/aten/tensor"
	"github.com/aten/aten/with"
)

// wrongSine returns a device whose sine leaves its output unwritten.
func wrongSine(t *testing.T) string {
	return testdevice.Register(t, testdevice.Full{Runner: func(job backend.Job) error {
		if j, ok := job.(*backend.Pointwise); ok && j.Program.Uses(expr.Sin) {
			return nil
		}
		return testdevice.OnCPU(job)
	}})
}

func TestShadowFindsTheFirstDifference(t *testing.T) {
	faulty, sound := wrongSine(t), testdevice.Register(t, testdevice.Bare{})
	for _, devices := range [][2]string{{faulty, "cpu"}, {"cpu", faulty}, {faulty, sound}} {
		s := aten.NewScope()
		defer s.Close()
		shadow := &mode.Shadow{Device: devices[1]}
		s.Use(shadow.Mode)
		x := s.Rand([]int{3, 5}, with.Device(devices[0]))
		s.Sin(s.Sin(s.ExpInPlace(s.T(x))))

		var m *mode.Mismatch
		if !errors.As(shadow.Err(), &m) || s.Err() != nil || m.Case.Op != "aten::sin" ||
			m.Device != faulty || shadow.Compared() != 4 {
			t.Fatalf("on %v: after %d calls: %v, %v", devices, shadow.Compared(), shadow.Err(), s.Err())
		}
		var text bytes.Buffer
		if err := replay.Write(&text, m.Case); err != nil {
			t.Fatal(err)
		}
		for c, err := range replay.Read(&text) {
			if err != nil || c.Run(s, "cpu") != nil || c.Run(s, faulty) == nil {
				t.Errorf("%v does not tell the devices apart: %v", c, err)
			}
		}
	}
}

func TestShadowHalts(t *testing.T) {
	s := aten.NewScope()
	defer s.Close()
	s.Use((&mode.Shadow{Device: wrongSine(t), Halt: true}).Mode)
	if s.Sin(s.Ones([]int{2})); !errors.As(s.Err(), new(*mode.Mismatch)) {
		t.Errorf("got %v", s.Err())
	}
}

func TestShadowReportsAMissingDevice(t *testing.T) {
	s := aten.NewScope()
	defer s.Close()
	shadow := &mode.Shadow{Device: "nowhere"}
	s.Use(shadow.Mode)
	if s.Ones([]int{2}); s.Err() != nil || !errors.Is(shadow.Err(), aten.ErrDevice) {
		t.Errorf("got %v and %v", s.Err(), shadow.Err())
	}
}

func TestShadowLeavesRandomNumbersAlone(t *testing.T) {
	draw := func(shadow *mode.Shadow) []float32 {
		s := aten.NewScope()
		defer s.Close()
		s.SetGenerator(tensor.NewGenerator(1 << 40))
		if shadow != nil {
			s.Use(shadow.Mode)
		}
		own := with.Generator(tensor.NewGenerator(2))
		values, err := aten.ToSlice[float32](s.Cat([]*aten.Tensor{
			s.Rand([]int{3}), s.NormalInPlace(s.Empty([]int{3}), own),
			s.Dropout(s.Ones([]int{9}), 0.5, true), s.UniformInPlace(s.Empty([]int{3}), own),
		}))
		if err != nil {
			t.Fatal(s.Err(), err)
		}
		return values
	}
	shadow := &mode.Shadow{Device: testdevice.Register(t, testdevice.Bare{})}
	if got, want := draw(shadow), draw(nil); !slices.Equal(got, want) || shadow.Err() != nil {
		t.Errorf("got %v, want %v; %v", got, want, shadow.Err())
	}
}
