package mode

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/aten/aten"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/internal/agree"
	"github.com/aten/aten/replay"
	"github.com/aten/aten/tensor"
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

// isRecordable reports whether c stays on one device that has data, and sees each storage as one dtype.
func isRecordable(c *dispatch.Call) bool {
	var seen []*aten.Tensor
	for _, v := range c.Args {
		if v.Kind() == dispatch.KindDevice && v.Device() != c.Device {
			return false
		}
		for t := range v.EachTensor {
			if t.Device() != c.Device || t.StorageSize()%t.DType().Size() != 0 ||
				slices.ContainsFunc(seen, func(u *aten.Tensor) bool { return u.SharesStorage(t) && u.DType() != t.DType() }) {
				return false
			}
			seen = append(seen, t)
		}
	}
	return c.Device.String() != "meta"
}

// record returns a call that has not run yet as a case, and a view of each of its storages.
func record(c *dispatch.Call) (recorded *replay.Case, storages []*aten.Tensor, err error) {
	recorded = &replay.Case{Step: replay.Step{Op: c.Op.Name(), Kwargs: map[string]replay.Value{}}}
	view := func(t *aten.Tensor) *replay.Tensor {
		if t == nil {
			return nil
		}
		i := slices.IndexFunc(storages, t.SharesStorage)
		if i < 0 {
			i, storages = len(storages), append(storages, t)
		}
		return &replay.Tensor{Shape: t.Sizes(), View: &replay.View{Storage: i, Stride: t.Strides(), Offset: t.Offset()}}
	}
	for i, arg := range c.Args {
		var v replay.Value
		switch arg.Kind() {
		case dispatch.KindTensor:
			v.Tensor = view(arg.Tensor())
		case dispatch.KindTensors:
			v.Tensors = make([]*replay.Tensor, len(arg.Tensors()))
			for j, t := range arg.Tensors() {
				v.Tensors[j] = view(t)
			}
		case dispatch.KindInts:
			v.Plain = dispatch.Ints(slices.Clone(arg.Ints()))
		case dispatch.KindFloats:
			v.Plain = dispatch.Floats(slices.Clone(arg.Floats()))
		case dispatch.KindDevice:
			v.Plain = dispatch.Device(tensor.CPU)
		case dispatch.KindGenerator: // the case has its position instead
		default:
			v.Plain = arg
		}
		if param := &c.Op.Schema().Args[i]; !param.KeywordOnly {
			recorded.Args = append(recorded.Args, v)
		} else if !v.IsNone() || !param.Default.IsNone() {
			recorded.Kwargs[param.Name] = v
		}
	}
	for _, t := range storages {
		storage, err := read(t)
		if err != nil {
			return nil, nil, err
		}
		recorded.Storages = append(recorded.Storages, storage)
	}
	return recorded, storages, nil
}

// read returns all of t's storage. Bools that were never set become true there too, as they do on the second device.
func read(t *aten.Tensor) (replay.Storage, error) {
	s := replay.Storage{DType: t.DType(), Data: make([]byte, t.StorageSize())}
	if err := t.ReadStorage(s.Data, 0); err != nil || s.DType != aten.Bool || len(s.Data) == 0 || slices.Max(s.Data) <= 1 {
		return s, err
	}
	for i, b := range s.Data {
		s.Data[i] = min(b, 1)
	}
	return s, t.WriteStorage(s.Data, 0)
}

// proceedFrom continues c, and notes in recorded where its random numbers start. The call draws
// from a copy of its generator, which no other goroutine can move; the original then moves as far.
func proceedFrom(c *dispatch.Call, recorded *replay.Case) error {
	x := c.Context()
	at := slices.IndexFunc(c.Args, func(v dispatch.Value) bool { return v.Generator() != nil })
	var given *tensor.Generator
	if at >= 0 {
		given = c.Args[at].Generator()
	}
	original := cmp.Or(given, x.Generator())
	private := original.Clone()
	start := replay.StreamOf(private)
	if at >= 0 {
		c.Args[at] = dispatch.Generator(private)
		defer func() { c.Args[at] = dispatch.Generator(given) }()
	}
	defer x.SetGenerator(x.Generator())
	x.SetGenerator(private)

	err := c.Proceed()
	original.Reserve(int(replay.StreamOf(private).Counter - start.Counter))
	recorded.Random = &start
	return err
}
