package dispatch

import (
	"fmt"

	"github.com/aten/aten/tensor"
)

// place sets the arguments from positional values, of which there may be as many as the schema has.
func (c *Call) place(args []Value) error {
	if len(args) > len(c.Args) {
		return c.tooMany()
	}
	placed := c.Args
	for i := range placed {
		if i < len(args) {
			placed[i] = args[i]
		} else {
			placed[i] = Omitted
		}
	}
	return nil
}

// placeAny sets the arguments from Go values, positional ones first and then Keywords.
func (c *Call) placeAny(args []any) error {
	n := 0
	for ; n < len(args); n++ {
		t, isTensor := args[n].(*tensor.Tensor)
		if _, isKeyword := args[n].(Keyword); isKeyword {
			break
		}
		switch {
		case n == c.Op.positional:
			return c.tooMany()
		case isTensor:
			c.Args[n] = Tensor(t)
		default:
			c.Args[n] = ValueOf(args[n])
		}
	}
	for i := n; i < len(c.Args); i++ {
		c.Args[i] = Omitted
	}
	for _, arg := range args[n:] {
		keyword, ok := arg.(Keyword)
		if !ok {
			return fmt.Errorf("%w: a positional argument follows a keyword", ErrArgument)
		}
		if err := c.placeKeyword(keyword); err != nil {
			return err
		}
	}
	return nil
}

// tooMany returns the error for more positional arguments than the schema has.
func (c *Call) tooMany() error {
	op := c.Op
	if op.positional < len(op.params) {
		return fmt.Errorf("%w: too many by position; %s and those after it go by keyword in %v",
			ErrArgument, op.params[op.positional].Name, op.schema)
	}
	return fmt.Errorf("%w: too many for %v", ErrArgument, op.schema)
}

func (c *Call) placeKeyword(k Keyword) error {
	i := c.Op.schema.Index(k.Name)
	switch {
	case i < 0:
		return fmt.Errorf("%w: no argument is named %q in %v", ErrArgument, k.Name, c.Op.schema)
	case c.Args[i].kind != kindOmitted:
		return &Error{Arg: k.Name, Err: fmt.Errorf("%w: given twice", ErrArgument)}
	case k.Value.kind == KindInt && c.Op.params[i].Type.List && c.Op.params[i].Type.Len == 0:
		c.Args[i] = Ints([]int{k.Value.Int()})
	default:
		c.Args[i] = k.Value
	}
	return nil
}

// coerce brings argument i, which does not have its type as it is, to that type.
func (c *Call) coerce(i int) (err error) {
	switch p, v := c.Op.params[i], &c.Args[i]; {
	case v.kind != kindOmitted:
		*v, err = p.Type.coerce(*v)
	case p.HasDefault():
		*v = p.Default
	default:
		err = fmt.Errorf("%w: missing, in %v", ErrArgument, c.Op.schema)
	}
	return err
}

// bind checks the arguments, and finds the device.
func (c *Call) bind() error {
	if tracer := c.context.tracer; tracer != nil {
		if err := tracer.Admit(c); err != nil {
			return err
		}
	}
	op, args := c.Op, c.Args
	var pool *tensor.Pool // of the first tensor
	mixed := false
	see := func(t *tensor.Tensor) {
		if own := t.Pool(); pool == nil {
			pool = own
		} else if own != pool {
			mixed = true
		}
	}
	for i, p := range op.params[:len(args)] {
		v := &args[i]
		if v.kind == kindOmitted {
			*v = p.Default
		}
		if !p.exact.has(v.kind) {
			if err := c.coerce(i); err != nil {
				return &Error{Arg: p.Name, Err: err}
			}
		}
		if t := v.Tensor(); t.Live() {
			see(t)
		} else if t != nil {
			return &Error{Arg: p.Name, Err: tensor.ErrReleased}
		} else if v.kind == KindTensors {
			if err := p.checkList(v.Tensors()); err != nil {
				return &Error{Arg: p.Name, Err: err}
			}
			for _, t := range v.Tensors() {
				if t != nil {
					see(t)
				}
			}
		}
	}
	for i, written := range op.results {
		if c.Results[i] = (Value{}); written >= 0 {
			c.Results[i] = args[written]
		}
	}
	switch c.Pool = pool; {
	case mixed && op.traits&CrossesDevices == 0:
		return c.gather()
	case pool != nil:
		c.Device = pool.Device()
	case op.device >= 0:
		c.Device = args[op.device].Device()
	default:
		c.Device = tensor.CPU
	}
	return nil
}

func (p param) checkList(tensors []*tensor.Tensor) error {
	for _, t := range tensors {
		if t == nil && !p.Type.OptionalElem {
			return fmt.Errorf("%w: the list holds a nil tensor", ErrArgument)
		}
		if t != nil && !t.Live() {
			return tensor.ErrReleased
		}
	}
	return nil
}

// gather routes a call to the one device, other than the CPU, that its tensors are on, and copies the rest over.
func (c *Call) gather() (err error) {
	var owner string // the first argument on that device
	c.Device = c.Pool.Device()
	for i, v := range c.Args {
		for t := range v.EachTensor {
			if owner == "" && t.Device() != tensor.CPU {
				owner, c.Device, c.Pool = c.Op.params[i].Name, t.Device(), t.Pool()
			}
		}
	}
	for i, p := range c.Op.params {
		c.Args[i] = c.Args[i].MapTensors(func(t *tensor.Tensor) *tensor.Tensor {
			if err == nil && t.Pool() != c.Pool {
				t, err = c.bring(t, p.Argument, owner)
			}
			return t
		})
		if err != nil {
			return &Error{Arg: p.Name, Err: err}
		}
	}
	return nil
}

// bring copies t, which is argument a, to the device of the argument named owner.
func (c *Call) bring(t *tensor.Tensor, a *Argument, owner string) (*tensor.Tensor, error) {
	switch {
	case t.Device() == c.Device:
		return nil, fmt.Errorf("%w: it and %s are from different openings of %v", tensor.ErrDevice, owner, c.Device)
	case t.Device() != tensor.CPU:
		return nil, fmt.Errorf("%w: it is on %v, and %s is on %v", tensor.ErrDevice, t.Device(), owner, c.Device)
	case a.Written:
		return nil, fmt.Errorf("%w: it is on cpu and would be written, and %s is on %v",
			tensor.ErrDevice, owner, c.Device)
	case t.Dim() > 0:
		reason := func() string { return fmt.Sprintf("it is on cpu while %s is on %v", owner, c.Device) }
		if err := c.UseFallback(reason); err != nil {
			return nil, err
		}
	}
	copied, err := c.Pool.Mirror(t)
	if err != nil {
		return nil, err
	}
	return c.context.Adopt(copied), nil
}
