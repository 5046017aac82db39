// Package parity checks a backend against the CPU on every registered operator, users' own included.
//
// One line in the backend's own tests does it:
//
//	func TestParity(t *testing.T) { parity.Test(t, "mydevice", parity.Options{}) }
//
// Calls are drawn from a seed and from each operator's schema: every dtype, special values, empty and 0-dim tensors,
// offsets, permuted and expanded strides, aliased arguments, sizes across vector, tile and work-group edges,
// invalid arguments, and sequences of calls on shared storage. Each must give the CPU's values, dtypes, shapes,
// aliasing and errors, and leave its inputs and the bytes around its outputs alone.
// A failure is shrunk to a small case, which package replay and "aten replay" can run again.
package parity

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/aten/aten"
	"github.com/aten/aten/replay"
	"github.com/aten/aten/tensor"
)

// Defaults for [Options].
const (
	DefaultRounds  = 12
	DefaultTimeout = time.Minute
)

// Options adjust a run. The zero Options check everything.
//
// A pattern names operators as [path.Match] does, with or without the namespace and the
// overload: "aten::add.Tensor", "add" for all of its overloads, "conv*", "mylib::*".
type Options struct {
	Seed uint64
	// Rounds is the effort: how many sets of shapes, layouts and dtypes are drawn for each overload.
	// A round makes up to three calls.
	Rounds int
	// Only and Skip are patterns that choose the operators.
	Only, Skip []string
	// DTypes, if there are any, are those of the drawn tensors, other than masks and indices.
	DTypes []aten.DType
	// Samples are calls to make besides the drawn ones, for an operator whose arguments
	// are hard to guess. Their results come from the CPU.
	Samples []*replay.Case
	Waivers []Waiver
	// NoFallback makes it a failure to need the CPU fallback.
	NoFallback bool
	// Time also times a large call of each operator, on the device and on the CPU. It uses one worker.
	Time bool

	// Dir, if it is set, is the folder that gets a file for each failing operator.
	Dir string
	// Timeout is how long one call may take. The run ends at a call that hangs.
	Timeout time.Duration
	// Workers is how many operators are checked at once. The default is GOMAXPROCS.
	Workers int

	// Starting and Finished, if they are set, are told before each call is made on a device,
	// and after each operator is checked. They are called one at a time.
	Starting func(c *replay.Case, device string)
	Finished func(*Result)
}

// A Waiver excuses known faults of a backend. Reports list every one, with how often it was needed.
type Waiver struct {
	Ops string `json:"ops"` // a pattern
	// DType, if it is not empty, limits the waiver to calls with a tensor or a dtype argument of that name.
	DType string `json:"dtype,omitzero"`
	// Tolerance, if it is set, replaces that of the calls. Without it they are expected to fail, and count as skipped.
	Tolerance *replay.Tolerance `json:"tolerance,omitzero"`
	Reason    string            `json:"reason"` // required
}

// Run checks a device. The error is for a run that could not be made: failures are in the report.
func Run(ctx context.Context, device string, o Options) (*Report, error) {
	names, err := o.Select()
	if err != nil {
		return nil, err
	}
	if _, err := aten.Pool(device); err != nil {
		return nil, err
	}
	r := &runner{Options: o.withDefaults(), device: device}
	results := make([]*Result, len(names))
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(r.Workers)
	for i, name := range names {
		group.Go(func() (err error) {
			if running.Err() == nil {
				results[i], err = r.watch(running, name)
			}
			return err
		})
	}
	if err := cmp.Or(group.Wait(), ctx.Err()); err != nil && !errors.Is(err, errHung) {
		return nil, err
	}
	report := &Report{Device: device, Seed: o.Seed, Waivers: o.Waivers}
	for i, result := range results {
		if result == nil {
			result = &Result{Op: names[i], Tally: replay.Tally{Skipped: 1}, Note: "the run ended at a call that hung"}
		}
		report.Results = append(report.Results, result)
	}
	return report, nil
}

func (o Options) withDefaults() Options {
	o.Rounds, o.Timeout = cmp.Or(o.Rounds, DefaultRounds), cmp.Or(o.Timeout, DefaultTimeout)
	if o.Workers = cmp.Or(o.Workers, runtime.GOMAXPROCS(0)); o.Time {
		o.Workers = 1
	}
	if len(o.DTypes) == 0 {
		o.DTypes = tensor.DTypes()
	}
	return o
}

// Select checks the options, and returns the names of the operators that they choose. [Sequences] counts as one.
func (o Options) Select() ([]string, error) {
	if o.Rounds < 0 || o.Workers < 0 || o.Timeout < 0 {
		return nil, errors.New("parity: rounds, workers and timeout cannot be negative")
	}
	if i := slices.IndexFunc(o.DTypes, func(d aten.DType) bool { return !d.Valid() }); i >= 0 {
		return nil, fmt.Errorf("parity: %w: %v", aten.ErrDType, o.DTypes[i])
	}
	var names []string
	for _, op := range aten.Operators() {
		names = append(names, op.Name())
	}
	names = append(names, Sequences)
	patterns := slices.Concat(o.Only, o.Skip)
	for _, w := range o.Waivers {
		if _, err := tensor.ParseDType(w.DType); w.DType != "" && err != nil {
			return nil, fmt.Errorf("parity: the waiver for %q: %w", w.Ops, err)
		}
		if strings.TrimSpace(w.Reason) == "" {
			return nil, fmt.Errorf("parity: the waiver for %q gives no reason", w.Ops)
		}
		patterns = append(patterns, w.Ops)
	}
	for _, sample := range o.Samples {
		patterns = append(patterns, sample.Op)
	}
	for _, pattern := range patterns {
		if !slices.ContainsFunc(names, func(name string) bool { return matches(name, pattern) }) {
			return nil, fmt.Errorf("parity: %w: none matches %q, as 'add', 'conv*' or 'mylib::*' might",
				aten.ErrUnknownOperator, pattern)
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		return len(o.Only) > 0 && !matches(name, o.Only...) || matches(name, o.Skip...)
	})
	if len(names) == 0 {
		return nil, errors.New("parity: every chosen operator is skipped")
	}
	return names, nil
}

// matches reports whether any pattern names an overload. The default overload alone is "name.default".
func matches(name string, patterns ...string) bool {
	base, _, overloaded := strings.Cut(name, ".")
	if !overloaded {
		name += ".default"
	}
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return slices.ContainsFunc([]string{name, base}, func(spelling string) bool {
			if _, short, ok := strings.Cut(spelling, "::"); ok && !strings.Contains(pattern, "::") {
				spelling = short
			}
			ok, _ := path.Match(pattern, spelling)
			return ok
		})
	})
}

// A runner is one run on one device.
type runner struct {
	Options
	device string
	hooks  sync.Mutex // held while Starting or Finished runs
}
