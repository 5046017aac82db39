// Package lower turns what shared kernels ask for into jobs that a backend accepts.
//
// It binds formulas to tensors, merges dimensions, and answers a declined job with
// simpler ones or with the CPU. It runs inside a kernel, and fails by [dispatch.Abort].
package lower

import (
	"github.com/aten/aten/backend"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/tensor"
)

// An Engine runs jobs on one device, for the length of one call.
type Engine struct {
	call *dispatch.Call
	pool *tensor.Pool
	*scratch
}

// scratch is memory that the engines of a call frame reuse from job to job.
type scratch struct {
	arena
	jobs
	held              []backend.Operand // by [Engine.From]
	args              [8]Arg
	length            [1]int
	operands, written []*backend.Operand

	lastPool *tensor.Pool // whose device is below
	device   backend.Device

	intercept func(backend.Device, backend.Job) error // see Intercept
}

// Begin starts a kernel, which may reuse the lists that the engines of the last one made.
func Begin(c *dispatch.Call) {
	if s, ok := c.Scratch.(*scratch); ok {
		s.used, s.held = 0, s.held[:0]
	}
}

// On returns an engine for the device of pool.
func On(c *dispatch.Call, pool *tensor.Pool) Engine {
	s, ok := c.Scratch.(*scratch)
	if !ok {
		s = addScratch(c)
	}
	return Engine{c, pool, s}
}

// addScratch is apart from On, so that On is short enough to inline.
//
//go:noinline
func addScratch(c *dispatch.Call) *scratch {
	s := &scratch{arena: arena{room: make([]int, arenaInts)}, held: make([]backend.Operand, 0, heldOperands)}
	c.Scratch = s
	return s
}

// Open returns an engine for a device, by its tag.
func Open(c *dispatch.Call, device tensor.Device) Engine {
	if c.Pool != nil && c.Device == device {
		return On(c, c.Pool)
	}
	if tracer := c.Context().Tracer(); tracer != nil {
		if tracer.StandIn().Device() != device {
			dispatch.Abort(tracer.Refuse())
		}
		return On(c, tracer.StandIn())
	}
	return On(c, must(backend.Open(device)))
}

func (e Engine) backend() backend.Device {
	if e.lastPool != e.pool {
		e.lastPool, e.device = e.pool, backend.DeviceOf(e.pool)
	}
	return Limited(e.device, e.call.Context())
}

// Limited returns device as the calls of x may use it.
func Limited(device backend.Device, x *dispatch.Context) backend.Device {
	if n := x.Threads(); n > 0 {
		if d, ok := device.(backend.Threader); ok {
			return d.WithThreads(n)
		}
	}
	return device
}

// has reports whether the device implements any of the primitives.
func (e Engine) has(p backend.Primitives) bool {
	return backend.PrimitivesOf(e.pool.Device().Key)&p != 0
}

// Empty returns a tensor with any contents, which the call owns. Nil strides mean row-major.
func (e Engine) Empty(dtype tensor.DType, sizes, strides []int) *tensor.Tensor {
	t, pin, err := e.pool.EmptyPinned(dtype, sizes, strides) // a job is about to pin it anyway
	Check(err)
	e.call.Hold(pin)
	return e.call.Context().Adopt(t)
}

// create is like [Engine.Empty], and describes the tensor in o. That needs no pin, since only the kernel has it.
func (e Engine) create(o *backend.Operand, dtype tensor.DType, sizes, strides []int) *tensor.Tensor {
	t, block, err := e.pool.EmptyBlock(dtype, sizes, strides)
	Check(err)
	o.Block, o.DType, o.Packed, o.Offset, o.Window = block, dtype, false, 0, 0
	o.Sizes, o.Strides, _ = t.Layout()
	return e.call.Context().Adopt(t)
}

// Temp returns a row-major operand over new memory, which lasts until the call returns.
func (e Engine) Temp(dtype tensor.DType, sizes ...int) (o backend.Operand) {
	e.create(&o, dtype, sizes, nil)
	return o
}

// Operand pins t until the call returns, and describes it. A nil t gives the absent operand.
// The sizes and strides are t's own: replace those slices, and never write to them.
func (e Engine) Operand(t *tensor.Tensor) (o backend.Operand) {
	if t != nil {
		e.describe(&o, t)
	}
	return o
}

func (e Engine) describe(o *backend.Operand, t *tensor.Tensor) {
	e.locate(o, t)
	o.Sizes, o.Strides, _ = t.Layout()
}

// locate sets all of o but its sizes and strides.
func (e Engine) locate(o *backend.Operand, t *tensor.Tensor) {
	if t.Pool() != e.pool {
		failf(tensor.ErrDevice, "a tensor on %v cannot be used on %v as it is open now", t.Device(), e.pool.Device())
	}
	o.Block, o.DType, o.Packed, o.Window = must(e.call.Pin(t)), t.DType(), false, 0
	o.Offset = t.Offset()
}

// Args returns an empty list with room for a formula's arguments, which is valid until the next call of Args.
func (e Engine) Args() []Arg { return e.args[:0] }
