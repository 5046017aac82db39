package dispatch

import (
	"cmp"
	"slices"
	"sync"

	"github.com/aten/aten/tensor"
)

// A Context carries what a sequence of calls shares: the tensors that they made, the first
// error, and modes. Programs use it through a Scope. The zero Context is ready to use, by one goroutine.
type Context struct {
	owned []*tensor.Tensor
	err   error

	next    *Call // the frame for a new call, or nil; deeper ones hang from it
	current *Call // the innermost running call, or nil

	fallbacks int
	parent    *Context // of a fork
	settings
}

// settings say how the calls of a Context are made. A fork starts with its parent's.
type settings struct {
	modes  []Mode
	active int // how many of modes a new call passes through

	forbidden bool              // the CPU fallback is
	tracer    Tracer            // or nil
	budget    *tensor.Budget    // or nil
	threads   int               // or 0
	generator *tensor.Generator // nil for the default one
}

// A Mode wraps every call of a Context, those made by kernels included. It continues the call
// with [Call.Proceed], or serves it as a kernel would. Its own calls pass only through earlier modes.
type Mode func(c *Call) error

var frames = sync.Pool{New: func() any { return new(Call) }}

// Adopt makes x the owner of t, and returns t.
// In a kernel, t is released when the kernel returns, unless it is a result.
func (x *Context) Adopt(t *tensor.Tensor) *tensor.Tensor {
	if len(x.owned) == cap(x.owned) {
		x.compact()
	}
	x.owned = append(x.owned, t)
	if x.budget != nil && x.tracer == nil {
		x.charge(t)
	}
	return t
}

// SetBudget charges b, which may be nil, for the storage of the tensors that x adopts from now on.
// One that does not fit is released, and makes x fail.
func (x *Context) SetBudget(b *tensor.Budget) { x.budget = b }

// Budget returns what [Context.SetBudget] set.
func (x *Context) Budget() *tensor.Budget { return x.budget }

// SetThreads holds each later job to n of the host's threads, on a device that allows for that. Zero lifts the limit.
func (x *Context) SetThreads(n int) { x.threads = n }

// Threads returns what [Context.SetThreads] set.
func (x *Context) Threads() int { return x.threads }

func (x *Context) charge(t *tensor.Tensor) {
	if err := x.budget.Charge(t); err != nil {
		t.Release()
		x.Fail(err)
	}
}

// compact forgets the running call's released tensors, so that a long-lived Context stays small, and makes room.
func (x *Context) compact() {
	mark := x.mark()
	live := slices.DeleteFunc(x.owned[mark:], func(t *tensor.Tensor) bool { return !t.Live() })
	x.owned = slices.Grow(x.owned[:mark+len(live)], len(live)+16)
}

// mark returns where the tensors of the running call begin in x.owned.
func (x *Context) mark() int {
	if x.current == nil {
		return 0
	}
	return x.current.mark
}

// Disown makes the caller the owner of t.
func (x *Context) Disown(t *tensor.Tensor) {
	for i, owned := range slices.Backward(x.owned) {
		if owned == t {
			x.owned[i] = nil
			return
		}
	}
}

// Close releases the tensors that x owns. x may be used again. In a kernel, Close does nothing.
func (x *Context) Close() {
	if x.current != nil {
		return
	}
	for _, t := range x.owned {
		t.Release()
	}
	clear(x.owned)
	x.owned = x.owned[:0]
	if x.next != nil {
		x.next.detach()
		frames.Put(x.next)
		x.next = nil
	}
}

// Err returns the first error given to [Context.Fail].
func (x *Context) Err() error { return x.err }

// Fail records err, unless an error is already recorded. Later calls return that error.
// In a kernel, it becomes the error of the kernel's call.
func (x *Context) Fail(err error) {
	if x.err == nil {
		x.err = err
	}
	if x.current != nil && x.current.AbortOnError && x.err != nil {
		Abort(x.err)
	}
}

// Push wraps later calls in m, outside the modes already there, until pop is called.
func (x *Context) Push(m Mode) (pop func()) {
	modes, active := x.modes, x.active
	x.modes = append(slices.Clip(modes[:active]), m)
	x.active++
	return func() { x.modes, x.active = modes, active }
}

// Fork returns a Context that owns nothing yet, with the modes, generator, limits and rule on fallbacks that x has now.
// Its fallbacks count for x too, so it belongs to x's goroutine.
func (x *Context) Fork() *Context { return &Context{parent: x, settings: x.settings} }

// HasModes reports whether a new call would pass through any mode.
func (x *Context) HasModes() bool { return x.active > 0 }

// ForbidFallback makes it an [ErrFallback], or no longer, for a call to need the CPU fallback.
func (x *Context) ForbidFallback(forbid bool) { x.forbidden = forbid }

// FallbackForbidden reports what [Context.ForbidFallback] set.
func (x *Context) FallbackForbidden() bool { return x.forbidden }

// Fallbacks returns how often the calls of x have used the CPU fallback.
func (x *Context) Fallbacks() int { return x.fallbacks }

// SetGenerator makes g the source of random numbers for calls that name no generator. Nil is the default one.
func (x *Context) SetGenerator(g *tensor.Generator) { x.generator = g }

// Generator returns the source of random numbers for calls that name no generator.
func (x *Context) Generator() *tensor.Generator { return cmp.Or(x.generator, tensor.DefaultGenerator) }

// Current returns the innermost call that is running, or nil.
func (x *Context) Current() *Call { return x.current }
