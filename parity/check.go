package parity

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/aten/aten"
	"github.com/aten/aten/internal/agree"
	"github.com/aten/aten/replay"
	"github.com/aten/aten/tensor"
)

var errHung = errors.New("a call hung")

// A checker checks one operator.
type checker struct {
	*runner
	source
	result  *Result
	current atomic.Pointer[running]
}

// running is the call that a checker has last begun.
type running struct {
	*replay.Case
	device string
	since  time.Time
}

// watch checks one operator on a goroutine of its own, which it abandons if a call hangs.
func (r *runner) watch(ctx context.Context, name string) (result *Result, err error) {
	k := r.newChecker(name)
	done := make(chan struct{})
	go func() {
		defer close(done)
		k.check(ctx)
	}()
	ticker := time.NewTicker(r.Timeout/8 + 1)
	defer ticker.Stop()
	for result == nil {
		select {
		case <-done:
			if ctx.Err() != nil {
				return nil, nil
			}
			result = k.result
		case <-ticker.C:
			if c := k.current.Load(); c != nil && time.Since(c.since) > r.Timeout {
				reason := fmt.Sprintf("hung: no answer from %s in %v", c.device, r.Timeout)
				result, err = aborted(name, c.Case, reason), errHung
			}
		}
	}
	if err := result.Save(r.Dir); err != nil {
		return nil, err
	}
	if r.Finished != nil {
		r.hooks.Lock()
		defer r.hooks.Unlock()
		r.Finished(result)
	}
	return result, err
}

func (r *runner) newChecker(name string) *checker {
	k := &checker{runner: r, result: &Result{Op: name, Waived: map[int]int{}}}
	k.source = source{name: name, seed: r.Seed, dtypes: r.DTypes, starting: func(c *replay.Case) { k.begin(c, "cpu") }}
	return k
}

func (k *checker) begin(c *replay.Case, device string) {
	k.current.Store(&running{c, device, time.Now()})
	if k.Starting != nil {
		k.hooks.Lock()
		defer k.hooks.Unlock()
		k.Starting(c, device)
	}
}

func (k *checker) check(ctx context.Context) {
	result := k.result
	if op, err := aten.Lookup(k.name); err == nil && len(op.Route(tensor.CPU.Key)) == 0 {
		result.Skipped, result.Note = 1, "the CPU has no kernel to compare with"
		return
	}
	for _, sample := range k.Samples {
		if sample.Op != k.name {
			continue
		}
		if ref, err := k.reference(sample); err != nil {
			result.Failed++
			failure := Failure{ID: sample.ID, Call: sample.String(), Reason: err.Error()}
			result.Failures = append(result.Failures, failure)
		} else {
			k.count(ref)
		}
	}
	rounds := k.Rounds
	if k.name == Sequences {
		rounds *= sequencesPerRound
	}
	for n := 0; n < rounds && ctx.Err() == nil; n++ {
		for _, ref := range k.calls(n) {
			k.count(ref)
		}
	}
	if result.Accepted == 0 {
		result.Skipped++
		result.Note = "the CPU accepted none of the drawn calls; give it samples"
	} else if k.Time && result.Failed == 0 && k.name != Sequences {
		result.Timing = k.time()
	}
}

func (k *checker) reference(c *replay.Case) (*agree.Reference, error) {
	k.begin(c, "cpu")
	return agree.OnCPU(c)
}

// maxFailures is how many of an operator's failures are shrunk and described.
const maxFailures = 2

// count makes a call on the device, and adds how it went to the result.
func (k *checker) count(ref *agree.Reference) {
	result := k.result
	t := k.try(ref)
	if ref.Err == nil {
		result.Accepted++
		if t.fallbacks > 0 {
			result.Fallbacks++
		}
	}
	result.Excused += t.Excused
	if t.waiver >= 0 {
		result.Waived[t.waiver]++
	}
	if worst := (agree.Difference{Error: result.Worst, Allowed: result.Allowed}); t.Worst.Exceeds(worst) {
		result.Worst, result.Allowed = t.Worst.Error, min(t.Worst.Allowed, math.MaxFloat64)
	}
	if result.Count(t.Err) && len(result.Failures) < maxFailures {
		f := k.describe(ref, t.Err)
		if !slices.ContainsFunc(result.Failures, func(e Failure) bool { return e.Call == f.Call }) {
			result.Failures = append(result.Failures, f)
		}
	}
}

// A trial is how one call went on the device.
type trial struct {
	agree.Verdict
	fallbacks int
	waiver    int // the one that it needed, or -1
}

func (k *checker) try(ref *agree.Reference) trial {
	t := trial{waiver: -1}
	if ref.Err != nil && !replay.IsRejection(ref.Err) {
		t.Err = fmt.Errorf("on the CPU: %w", ref.Err)
		return t
	}
	k.begin(ref.Case, k.device)
	s := aten.NewScope()
	defer s.Close()
	if k.NoFallback {
		s.ForbidFallback()
	}
	got, err := ref.Case.Observe(s, k.device)
	if t.Err = err; err == nil {
		t.Verdict, t.fallbacks = ref.Judge(got, nil), got.Fallbacks
	}
	for i, w := range k.Waivers {
		switch {
		case t.Err == nil || errors.Is(t.Err, replay.ErrSkipped) || !w.covers(k.name, ref.Case):
		case w.Tolerance == nil:
			t.Err, t.waiver = fmt.Errorf("%w: %s", replay.ErrSkipped, w.Reason), i
		case err == nil:
			if t.Verdict = ref.Judge(got, w.Tolerance); t.Err == nil {
				t.waiver = i
			}
		}
	}
	if t.Err != nil && ref.Err != nil && err == nil && got.Err == nil && !errors.Is(t.Err, replay.ErrSkipped) {
		t.Err = fmt.Errorf("no error, and the CPU says: %w", ref.Err)
	}
	return t
}

// covers reports whether w applies to a case of the named operator. A sequence is covered if any of its steps is.
func (w *Waiver) covers(name string, c *replay.Case) bool {
	dtype, _ := tensor.ParseDType(w.DType)
	found := dtype == 0 || slices.ContainsFunc(c.Storages, func(s replay.Storage) bool { return s.DType == dtype })
	c.Map(func(v replay.Value) replay.Value {
		found = found || v.Plain.DType() == dtype
		return v
	})
	return found && (matches(name, w.Ops) ||
		name == Sequences && slices.ContainsFunc(c.Steps(), func(s replay.Step) bool { return matches(s.Op, w.Ops) }))
}

const (
	// smallEnough is the most elements that a tensor of a shrunk case should have.
	smallEnough = 8
	// extraRounds is how many more tiny calls are tried for a failure that will not shrink that far.
	extraRounds = 100
)

// describe returns the failure of a call, by way of the smallest call that is found to fail in the same manner.
func (k *checker) describe(failed *agree.Reference, reason error) Failure {
	last := Failure{Case: failed.Case, Reason: reason.Error()} // the latest call that failed
	fails := func(c *replay.Case) bool {
		ref, err := k.reference(c)
		if err != nil || (ref.Err == nil) != (failed.Err == nil) ||
			len(c.Before) > 0 && failed.Work.Exact() && !ref.Work.Exact() {
			return false
		}
		t := k.try(ref)
		if t.Err == nil || errors.Is(t.Err, replay.ErrSkipped) {
			return false
		}
		last = Failure{Case: ref.Case, Reason: t.Err.Error()}
		return true
	}
	shrink(failed.Case, fails)
	best := last
	for n := 0; n < extraRounds && largestTensor(best.Case) > smallEnough && k.name != Sequences; n++ {
		for _, ref := range k.calls(-1 - n) {
			if fails(ref.Case) {
				if shrink(ref.Case, fails); largestTensor(last.Case) < largestTensor(best.Case) {
					best = last
				}
			}
		}
	}
	best.ID, best.Call = best.Case.ID, best.Case.String()
	return best
}

// Redraw returns the drawn call with an ID, as a run with the same options makes it, and with what the CPU does.
func Redraw(id string, o Options) (*replay.Case, error) {
	name, n, ok := parseID(id)
	if ok {
		k := (&runner{Options: o.withDefaults()}).newChecker(name)
		for _, ref := range k.calls(n) {
			if ref.Case.ID == id {
				ref.SetTolerance()
				return ref.Case, nil
			}
		}
	}
	return nil, fmt.Errorf("parity: no call is drawn as %q", id)
}
