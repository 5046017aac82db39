package mode

import (
	"errors"
	"fmt"

	"github.com/aten/aten"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/internal/agree"
	"github.com/aten/aten/replay"
)

// A Shadow makes each call on a second device too, and finds the first whose outcome differs.
//
// Both get the same inputs and random numbers, so differences do not add up from call to call, and the program
// goes on with its own results. Tolerances are those of package parity. Composite operators are checked
// through the calls that they make, and calls that cross devices are not checked.
//
// A Shadow is for one scope at a time. It copies every argument's whole storage, so it is slow.
type Shadow struct {
	// Device is the second device.
	Device string
	// Tolerance, if it is set, replaces that of every call.
	Tolerance *replay.Tolerance
	// Halt makes the call that differs fail with the [Mismatch].
	Halt bool

	compared int
	err      error
	inside   bool // a call is being checked
}

// A Mismatch is a call on which two devices differ.
type Mismatch struct {
	// Case has the arguments, and the outcome on Reference. [replay.Write] saves it for "aten replay".
	Case *replay.Case
	// Device is said to differ from Reference, which is the CPU if either is, and else the second device.
	Device, Reference string
	Err               error // what differs
}

// Error describes the call and the difference.
func (m *Mismatch) Error() string {
	return fmt.Sprintf("%s: %s differs from %s on %v: %v", m.Case.ID, m.Device, m.Reference, m.Case, m.Err)
}

// Err returns the first [*Mismatch], or the reason why a call could not be checked. No call is checked after that.
func (s *Shadow) Err() error { return s.err }

// Compared returns how many calls have been checked.
func (s *Shadow) Compared() int { return s.compared }

// Mode is the mode that checks.
func (s *Shadow) Mode(c *dispatch.Call) error {
	route := c.Op.Route(c.Device.Key)
	if s.inside || s.err != nil || len(route) == 0 || route[0].Slot == dispatch.Composite || !isRecordable(c) {
		return c.Proceed()
	}
	s.inside = true
	defer func() { s.inside = false }()

	recorded, storages, err := record(c)
	if err != nil {
		s.err = fmt.Errorf("shadowing %v: %w", c.Op, err)
		return c.Proceed()
	}
	outcome := proceedFrom(c, recorded)
	if outcome != nil && (!replay.IsRejection(outcome) || errors.Is(outcome, aten.ErrOutOfMemory)) {
		return outcome
	}
	s.compared++
	recorded.ID = fmt.Sprint("call ", s.compared)
	got := &replay.Outcome{Err: outcome}
	if outcome == nil {
		got, err = replay.Capture(c.Results, storages, c.Device)
	}
	var mismatch *Mismatch
	if err == nil {
		mismatch, err = s.compare(recorded, c.Device.String(), got)
	}
	if err != nil {
		s.err = fmt.Errorf("shadowing %v: %w", c.Op, err)
	} else if mismatch != nil {
		if s.err = mismatch; s.Halt {
			return mismatch
		}
	}
	return outcome
}

// compare makes a call on the second device, given how it went on the first.
func (s *Shadow) compare(c *replay.Case, device string, got *replay.Outcome) (*Mismatch, error) {
	ref, err := agree.OnCPU(c)
	if err != nil {
		return nil, err
	}
	m := &Mismatch{Case: ref.Case, Device: device, Reference: s.Device}
	if s.Device != "cpu" {
		scope := aten.NewScope()
		defer scope.Close()
		second, err := c.Observe(scope, s.Device)
		if err != nil {
			return nil, err
		}
		if device == "cpu" {
			got, m.Device, m.Reference = second, s.Device, device
		} else {
			ref.Expect(second)
		}
	}
	if m.Err = ref.Judge(got, s.Tolerance).Err; m.Err == nil || errors.Is(m.Err, replay.ErrSkipped) {
		return nil, nil
	}
	return m, nil
}
