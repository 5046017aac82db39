package dispatch

import (
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/aten/aten/tensor"
)

// A Call is a call in progress, as kernels and modes see it. It is reused once the call returns.
type Call struct {
	Op *Operator
	// Args has every argument of the schema, of the right type, with defaults filled in.
	// Its tensors are live, and on Device.
	Args []Value
	// Results has a Value for each of the schema's results. Those marked (a!) are filled in already. The caller
	// gets a tensor itself if the kernel made it through the Context, and otherwise a new handle on it.
	Results []Value
	Device  tensor.Device
	// Pool is that of the tensors in Args, or nil if there are none.
	Pool *tensor.Pool
	// AbortOnError, which a kernel may set, makes [Context.Fail] end the kernel at once.
	AbortOnError bool
	// Scratch is kept from call to call, for shared kernels to reuse.
	Scratch any

	context *Context
	outer   *Call
	inner   *Call
	mark    int // the length of context.owned at the start
	modes   int // how many modes the call passes through
	pending int // how many of those it has yet to enter
	pins    []tensor.Pin
}

// Context returns the caller's context, through which a kernel calls other operators.
func (c *Call) Context() *Context { return c.context }

// Outer returns the call whose kernel or mode made this one, or nil.
func (c *Call) Outer() *Call { return c.outer }

// Pin returns the block behind t, which stays valid until the call returns.
func (c *Call) Pin(t *tensor.Tensor) (tensor.Block, error) {
	const recent = 4 // how far back a pin on the same storage is looked for
	if t.Live() {
		for _, pin := range c.pins[max(len(c.pins)-recent, 0):] {
			if pin.Holds(t) {
				return pin.Block(), nil
			}
		}
	}
	pin, err := t.Pin()
	if err != nil {
		return nil, err
	}
	c.pins = append(c.pins, pin)
	return pin.Block(), nil
}

// Hold ends a pin when the call returns.
func (c *Call) Hold(pin tensor.Pin) { c.pins = append(c.pins, pin) }

// UseFallback counts one use of the CPU fallback, or returns an error with the reason if that is forbidden.
func (c *Call) UseFallback(reason func() string) error {
	if c.context.forbidden {
		return fmt.Errorf("%w, and %s", ErrFallback, reason())
	}
	for x := c.context; x != nil; x = x.parent {
		x.fallbacks++
	}
	c.Op.fallbacks.Add(1)
	return nil
}

// Proceed passes the call from a mode to the next mode or to the kernels.
func (c *Call) Proceed() error {
	x := c.context
	active, pending := x.active, c.pending
	defer func() { x.active, c.pending = active, pending }()
	if pending == 0 {
		x.active = c.modes
		return c.guarded((*Call).serve)
	}
	c.pending--
	x.active = c.pending
	return c.guarded(x.modes[c.pending])
}

// guarded runs f, and returns what it failed with, whether by its result, the Context or a panic.
func (c *Call) guarded(f func(*Call) error) (err error) {
	defer func() { err = c.outcome(err, recover()) }()
	return f(c)
}

func (c *Call) outcome(err error, panicked any) error {
	x := c.context
	c.AbortOnError = false
	if x.err != nil {
		// A kernel that runs on after a failure meets nil tensors, and what follows from that is not the cause.
		err, x.err = x.err, nil
	} else if aborted := Aborted(panicked); aborted != nil {
		err = aborted
	} else if panicked != nil {
		err = fmt.Errorf("%w: %v\n%s", ErrPanic, panicked, debug.Stack())
	}
	return err
}

// serve tries the kernels in order.
func (c *Call) serve() error {
	for _, r := range c.Op.route(c.Device.Key) {
		if c.context.tracer != nil && r.Slot != Shared && r.Slot != Composite {
			return c.context.tracer.Refuse()
		}
		if err := r.Kernel(c); err == nil || err != ErrDeclined { //nolint:errorlint // it is returned bare
			return err
		}
		c.AbortOnError = false
	}
	return c.Op.unserved(c.Device)
}

// enter returns the frame for a new call, whose arguments the caller must all set.
func (x *Context) enter(op *Operator) *Call {
	if c := x.next; c != nil && c.Op == op {
		return c
	}
	return x.prepare(op)
}

// prepare is enter for a frame that is new, or that last served another operator.
func (x *Context) prepare(op *Operator) *Call {
	c := x.next
	if c == nil {
		c = frames.Get().(*Call)
		x.next = c
	}
	c.Op, c.context, c.outer = op, x, x.current
	c.Args, c.Results = resize(c.Args, len(op.params)), resize(c.Results, len(op.results))
	return c
}

func resize(values []Value, n int) []Value {
	if n > cap(values) {
		return make([]Value, n, max(n, 8))
	}
	return values[:n]
}

// detach lets go of what c and the frames inside it refer to.
func (c *Call) detach() {
	for ; c != nil && c.context != nil; c = c.inner {
		clear(c.Args[:cap(c.Args)])
		clear(c.Results[:cap(c.Results)])
		clear(c.pins[:cap(c.pins)])
		c.Op, c.context = nil, nil
	}
}

// run takes a call whose arguments are in place to its end.
func (c *Call) run() (err error) {
	x := c.context
	c.mark, x.current, x.next = len(x.owned), c, c.inner
	returned := false
	defer func() {
		if !returned {
			err = c.finish(c.outcome(nil, recover()))
		}
	}()
	if err = c.bind(); err == nil && x.active > 0 {
		c.modes, c.pending = x.active, x.active
		err = c.Proceed()
	} else if err == nil {
		err = c.serve()
	}
	returned = true
	if err != nil || x.err != nil || len(c.pins)+len(c.Results) > 0 || len(x.owned) > c.mark {
		return c.finish(err)
	}
	c.leave()
	return nil
}

// leave makes the call that made c the current one again.
func (c *Call) leave() {
	x := c.context
	c.AbortOnError, c.inner, x.current, x.next = false, x.next, c.outer, c
}

// finish ends the call's pins, and releases the tensors that it made, other than its results.
func (c *Call) finish(err error) error {
	x := c.context
	if x.err != nil {
		err, x.err = x.err, nil
	}
	for _, pin := range c.pins {
		pin.Unpin()
	}
	c.pins = c.pins[:0]

	kept := c.mark // x.owned[c.mark:kept] are results
	for i := 0; i < len(c.Results) && err == nil; i++ {
		switch r := &c.Results[i]; {
		case c.Op.results[i] >= 0:
			*r = c.Args[c.Op.results[i]]
		case r.kind == KindTensor && kept < len(x.owned) && x.owned[kept] == r.Tensor():
			kept++
		case r.kind == KindTensor:
			var t *tensor.Tensor
			t, err = x.keep(r.Tensor(), &kept)
			*r = Tensor(t)
		case r.kind == KindTensors:
			list := slices.Clone(r.Tensors())
			for j := 0; j < len(list) && err == nil; j++ {
				list[j], err = x.keep(list[j], &kept)
			}
			*r = Tensors(list)
		}
	}
	if err != nil {
		kept, err = c.mark, c.Op.blame(err)
	}
	for i := kept; i < len(x.owned); i++ {
		x.owned[i].Release()
		x.owned[i] = nil
	}
	x.owned = x.owned[:kept]
	if c.leave(); kept == cap(x.owned) {
		x.compact()
	}
	return err
}

// keep moves t to x.owned[*kept] if it is owned from there on, and otherwise puts a new handle on t there.
func (x *Context) keep(t *tensor.Tensor, kept *int) (_ *tensor.Tensor, err error) {
	at := *kept
	for at < len(x.owned) && x.owned[at] != t {
		at++
	}
	if at == len(x.owned) {
		if t, err = t.Alias(); err != nil {
			return nil, fmt.Errorf("result: %w", err)
		}
		x.owned = append(x.owned, t)
	}
	if at != *kept {
		x.owned[at], x.owned[*kept] = x.owned[*kept], t
	}
	*kept++
	return t, nil
}
