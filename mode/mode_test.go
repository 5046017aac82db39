package mode_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/internal/casetest"
	"github.com/aten/aten/internal/testdevice"
	"github.com/aten/aten/mode"
	"github.com/aten/aten/replay"
	"github.com/aten/aten/tensor"
	"github.com/aten/aten/with"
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
		s.Select(x, 0, 5)
	}
	// Output:
	// aten::ones([2, 3]) on cpu -> float32[2 3]
	// demo::twice(float32[2 3]) on cpu
	//   aten::add.Tensor(float32[2 3], float32[2 3], alpha=1) on cpu -> float32[2 3]
	// -> float32[2 3]
	// aten::select.int(float32[2 3], 0, 5) on cpu -> error: argument index: index out of range: 5 in dimension 0, of size 2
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

func TestProfiler(t *testing.T) {
	const scopes = 4
	device := testdevice.Register(t, testdevice.Bare{})
	var p mode.Profiler
	var group sync.WaitGroup
	for range scopes {
		group.Go(func() {
			s := aten.NewScope()
			defer s.Close()
			x := s.Ones([]int{10}, with.Device(device))
			s.Use(p.Mode)
			twice(t, s, x)
		})
	}
	group.Wait()

	rows := map[string]mode.Row{}
	for _, r := range p.Rows() {
		rows[r.Op] = r
	}
	outer, inner := rows["demo::twice"], rows["aten::add.Tensor"]
	if len(rows) != 2 || inner.Calls != scopes || inner.Bytes != scopes*120 || inner.Fallbacks != scopes ||
		outer.Fallbacks != 0 || outer.Self != outer.Total-inner.Total {
		t.Errorf("rows: %+v", rows)
	}
	var table strings.Builder
	if err := p.WriteTable(&table); err != nil || strings.Count(table.String(), "\n") != 3 {
		t.Errorf("table, %v:\n%s", err, &table)
	}
	want := map[string]int{"demo::twice": scopes, "demo::twice > aten::add.Tensor": scopes}
	if got := nesting(t, &p); !maps.Equal(got, want) {
		t.Errorf("the trace has %v, want %v", got, want)
	}
}

// nesting reads p's trace by Perfetto's rules, and counts its calls by the names that lead to each.
func nesting(t *testing.T, p *mode.Profiler) map[string]int {
	t.Helper()
	var text bytes.Buffer
	var trace struct {
		TraceEvents []struct {
			Name, Ph string
			Ts, Dur  *float64
			Tid      int
		}
	}
	if err := errors.Join(p.WriteTrace(&text), json.Unmarshal(text.Bytes(), &trace)); err != nil {
		t.Fatal(err)
	}
	type open struct {
		path string
		end  int64
	}
	counts, stacks := map[string]int{}, map[int][]open{}
	for _, e := range trace.TraceEvents {
		if e.Ph == "M" {
			continue
		}
		if e.Ph != "X" || e.Ts == nil || e.Dur == nil {
			t.Fatalf("%+v is not a complete event", e)
		}
		start := int64(*e.Ts * 1000)
		call := open{e.Name, start + int64(*e.Dur*1000)}
		stack := slices.DeleteFunc(stacks[e.Tid], func(o open) bool { return o.end <= start && o.end < call.end })
		if len(stack) > 0 {
			outer := stack[len(stack)-1]
			if call.path = outer.path + " > " + call.path; call.end > outer.end {
				t.Errorf("%s outlasts its caller", call.path)
			}
		}
		stacks[e.Tid] = append(stack, call)
		counts[call.path]++
	}
	return counts
}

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
		x := s.Randn([]int{3, 5}, with.Device(devices[0]))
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
