package mode_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/internal/testdevice"
	"github.com/aten/aten/mode"
	"github.com/aten/aten/with"
)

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
