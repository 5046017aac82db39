package dispatch

import "github.com/aten/aten/tensor"

// A Tracer stands in for a device, to learn what shared kernels and composites ask of it.
type Tracer interface {
	// StandIn returns what takes the place of the device's pool.
	StandIn() *tensor.Pool
	// Admit sees each call before its arguments are checked, and replaces real tensors with those of StandIn.
	Admit(c *Call) error
	// Refuse notes that a call needs a real device, as a backend's own kernel does, and returns the call's error.
	Refuse() error
}

// Trace hands the later calls of x to t.
func (x *Context) Trace(t Tracer) { x.tracer = t }

// Tracer returns what [Context.Trace] set, or nil.
func (x *Context) Tracer() Tracer { return x.tracer }

// Generation counts the changes to the table. What was traced in one generation may not hold in the next.
func Generation() uint64 { return table.generation.Load() }

// As runs kernel as if it served a call of op whose arguments and results are all None, outside every mode.
// It is for repeating the work of a traced call.
func (x *Context) As(op *Operator, kernel Kernel) error {
	c := x.enter(op)
	clear(c.Args)
	clear(c.Results)
	c.Device, c.Pool = tensor.CPU, nil
	c.mark, x.current, x.next = len(x.owned), c, c.inner
	return c.finish(c.guarded(kernel))
}
