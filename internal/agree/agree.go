// Package agree decides whether a backend's outcome for a call agrees with the CPU's.
//
// No operator is listed here. What a call's tolerance is follows from the jobs that it runs on
// the CPU, and where it is too ill-conditioned to judge follows from running it again on nearby inputs.
package agree

import (
	"bytes"
	"math"
	"slices"
	"strings"

	"github.com/aten/aten"
	"github.com/aten/aten/replay"
	"github.com/aten/aten/tensor"
)

// A Reference is a call and what the CPU did with it.
type Reference struct {
	// Case says what the call must do. [Reference.Judge] sets its tolerance.
	Case *replay.Case
	// Err is the error of the call, if it failed.
	Err  error
	Work Work
}

// OnCPU makes a call on the CPU. The error is for one that could not be set up.
func OnCPU(c *replay.Case) (*Reference, error) {
	r := &Reference{Case: c.Clone()}
	s := aten.NewScope()
	defer s.Close()
	r.Work.watch(s)
	unguarded := *c
	unguarded.Guard = false
	want, err := unguarded.Observe(s, "cpu")
	if err != nil {
		return nil, err
	}
	r.Expect(want)
	return r, nil
}

// Expect makes want the outcome that others are held to.
func (r *Reference) Expect(want *replay.Outcome) {
	c := r.Case
	if r.Err = want.Err; want.Err != nil {
		c.Out, c.After, c.Error = nil, nil, "RuntimeError"
		return
	}
	c.Out, c.After, c.Error = want.Out, map[int][]byte{}, ""
	uninitialized := isUninitialized(c.Op)
	for i, data := range want.Storages {
		if uninitialized {
			data = data[:len(c.Storages[i].Data)]
		}
		if !bytes.Equal(data, c.Storages[i].Data) {
			c.After[i] = data
		}
	}
	op, _ := aten.Lookup(c.Op) // it ran
	for i, v := range c.Out {
		for t := range v.EachTensor {
			if uninitialized {
				t.Data = nil
			} else if t.View != nil && op.Schema().Returns[i].Written {
				c.After[t.View.Storage] = want.Storages[t.View.Storage] // rounding may change what stayed the same here
			}
		}
	}
}

// isUninitialized reports whether an operator leaves elements unset. ATen names those alike.
func isUninitialized(op string) bool {
	name, isATen := strings.CutPrefix(op, "aten::")
	return isATen && (strings.Contains(name, "empty") || strings.HasPrefix(name, "resize_"))
}

// A Verdict is the comparison of an outcome with a reference.
type Verdict struct {
	// Err says what differs, or is nil.
	Err error
	// Worst is the finite difference that came nearest to its tolerance, or went furthest past it.
	Worst Difference
	// Excused counts the elements that differ no more than the CPU's own do when its inputs are rounded otherwise.
	Excused int
}

// A Difference is how far one element was from the reference, and how far it was allowed to be.
type Difference struct {
	Error, Allowed float64
}

// Exceeds reports whether d uses more of its allowance than e does.
func (d Difference) Exceeds(e Difference) bool {
	return d.Error > 0 && (e.Error == 0 || d.Error*e.Allowed > e.Error*d.Allowed)
}

// Judge compares got with the reference, within the call's own tolerance or else the one given. It may change got.
func (r *Reference) Judge(got *replay.Outcome, override *replay.Tolerance) Verdict {
	c := r.Case
	c.Tolerance = replay.Tolerance{}
	v := Verdict{Err: c.Check(got)}
	if v.Err == nil || r.Err != nil {
		return v
	}
	if r.SetTolerance(); override != nil {
		c.Tolerance = *override
	}
	wanted, gotten := r.wanted(), r.arrays(got)
	if v.Err = c.Check(got); !sameLengths(wanted, gotten) {
		return v
	}
	if v.Err != nil && r.Work.amplifies() {
		v.Excused = r.excuse(gotten)
		v.Err = c.Check(got)
	}
	for k, want := range wanted {
		for i := range want.Len() {
			w, g := want.DType.Load(want.Data, i).Float(), gotten[k].DType.Load(gotten[k].Data, i).Float()
			d := Difference{math.Abs(g - w), allowance(c.Tolerance, want.DType, w)}
			if isFinite(d.Error) && d.Exceeds(v.Worst) {
				v.Worst = d
			}
		}
	}
	return v
}

// SetTolerance gives the case its own tolerance, which may take another call on the CPU to find.
func (r *Reference) SetTolerance() { r.Case.Tolerance = r.tolerance() }

func allowance(t replay.Tolerance, dtype tensor.DType, want float64) float64 {
	if !dtype.IsFloat() {
		return 0
	}
	return t.Absolute + t.Relative*math.Abs(want)
}

func isFinite(f float64) bool { return !math.IsNaN(f) && !math.IsInf(f, 0) }

// wanted returns the arrays of the reference.
func (r *Reference) wanted() []replay.Storage {
	storages := make([][]byte, len(r.Case.Storages))
	for i, data := range r.Case.After {
		storages[i] = data
	}
	return r.arrays(&replay.Outcome{Out: r.Case.Out, Storages: storages})
}

// arrays returns the elements that an outcome is judged by: those of its results, then of the written storages.
func (r *Reference) arrays(o *replay.Outcome) []replay.Storage {
	return arrays(r.Case, r.Case.After, o)
}

func arrays(c *replay.Case, written map[int][]byte, o *replay.Outcome) (list []replay.Storage) {
	for _, v := range o.Out {
		for t := range v.EachTensor {
			list = append(list, replay.Storage{DType: t.DType, Data: t.Data})
		}
	}
	for i, data := range o.Storages {
		if _, ok := written[i]; ok {
			list = append(list, replay.Storage{DType: c.Storages[i].DType, Data: data})
		}
	}
	return list
}

func sameLengths(a, b []replay.Storage) bool {
	return slices.EqualFunc(a, b, func(x, y replay.Storage) bool {
		return x.Len() == y.Len() && x.DType.IsFloat() == y.DType.IsFloat() && (x.DType.IsFloat() || x.DType == y.DType)
	})
}
