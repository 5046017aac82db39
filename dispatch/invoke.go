package dispatch

import "sync"

// Invoke calls op with Values, and allocates nothing for that. args may run on into the keyword-only arguments.
// x owns the resulting tensors. The slice of results is valid until x's next call.
func (x *Context) Invoke(op *Operator, args []Value, keywords ...Keyword) ([]Value, error) {
	if x.err != nil {
		return nil, x.err
	}
	c := x.enter(op)
	err := c.place(args)
	for i := 0; i < len(keywords) && err == nil; i++ {
		err = c.placeKeyword(keywords[i])
	}
	if err != nil {
		return nil, op.blame(err)
	}
	if err := c.run(); err != nil {
		return nil, err
	}
	return c.Results, nil
}

// Unwrapped is like [Context.Invoke] outside every mode, for a kernel that passes its own call on.
// An error does not name op a second time.
func (x *Context) Unwrapped(op *Operator, args []Value) ([]Value, error) {
	defer func(active int) { x.active = active }(x.active)
	x.active = 0
	results, err := x.Invoke(op, args)
	if e, ok := err.(*Error); ok && e.Op == op.name { //nolint:errorlint // only the outermost error names op
		err = &Error{Arg: e.Arg, Err: e.Err}
	}
	return results, err
}

// Call calls op with Go values, as [ValueOf] takes them, and then Keywords. x owns the resulting tensors.
func (x *Context) Call(op *Operator, args ...any) ([]Value, error) {
	if x.err != nil {
		return nil, x.err
	}
	c := x.enter(op)
	if err := c.placeAny(args); err != nil {
		return nil, op.blame(err)
	}
	if err := c.run(); err != nil || len(c.Results) == 0 {
		return nil, err
	}
	results := make([]Value, len(c.Results))
	for i := range results {
		results[i] = c.Results[i]
	}
	return results, nil
}

// bare holds the Contexts of calls that are made without one.
var bare = sync.Pool{New: func() any { return new(Context) }}

// Call is like [Context.Call], and the caller owns the resulting tensors.
func (op *Operator) Call(args ...any) ([]Value, error) {
	x := bare.Get().(*Context)
	results, err := x.Call(op, args...)
	for n := len(x.owned); n > 0; n-- {
		x.owned[n-1], x.owned = nil, x.owned[:n-1]
	}
	x.settings = settings{} // a kernel may have changed them, and the next caller is a stranger
	bare.Put(x)
	return results, err
}
