// Package replay reads, runs and writes recorded calls.
//
// A [Case] is one call of one overload, with the storages behind its tensors and what it must do: its
// results, which of them alias its inputs, and what it leaves in the storages. Files hold one case a line,
// as JSON, and may be compressed with gzip. docs/parity.md describes the format and the rules for passing.
package replay

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/tensor"
)

// A Case is a call and what it must do.
type Case struct {
	ID string `json:"id"`
	Step
	Storages []Storage `json:"storages"`
	// Before has calls that come first, on the same storages, with no wait for the device between them.
	Before []Step `json:"before,omitzero"`
	// Random, if it is set, is where the stream of random numbers starts.
	Random *Stream `json:"random,omitzero"`
	// Guard makes it a failure for a primitive to write the bytes on either side of its output.
	Guard bool `json:"guard,omitzero"`

	// Out has a Value for each result. None is not checked.
	Out []Value `json:"out,omitzero"`
	// After has the first bytes of each storage that the call writes, or nil if they are random.
	// The other storages must not change.
	After map[int][]byte `json:"after,omitzero"`
	Tolerance
	// Error, if it is not empty, says that the call must be rejected, and nothing else is checked.
	Error string `json:"error,omitzero"`
}

// A Step is one call.
type Step struct {
	Op     string           `json:"op"` // the overload's full name
	Args   []Value          `json:"args"`
	Kwargs map[string]Value `json:"kwargs"`
}

// A Stream is a position among random numbers: what [tensor.Generator.Reserve] would return.
type Stream struct {
	Key     uint32 `json:"key"`
	Counter uint64 `json:"counter"`
}

// StreamOf returns the position of g.
func StreamOf(g *tensor.Generator) Stream {
	key, counter := g.Reserve(0)
	return Stream{key, counter}
}

// A Storage is the memory behind some arguments.
type Storage struct {
	DType tensor.DType
	Data  []byte // little-endian
}

// Len returns the number of elements.
func (s Storage) Len() int { return len(s.Data) / s.DType.Size() }

// A Value is an argument or a result. At most one field is set, and the zero Value is None.
type Value struct {
	Tensor  *Tensor
	Tensors []*Tensor // a list, whose nil items are None
	// Plain is any other value. The device "cpu" stands for the one that the case runs on.
	Plain dispatch.Value
}

// A Tensor is an argument, which is a view of a storage, or a result, which may be one.
type Tensor struct {
	Shape []int
	View  *View        // nil for a result in storage of its own
	DType tensor.DType // of a result; an argument has that of its storage
	Data  []byte       // a result's elements in row-major order, or nil if they are not known
}

// A View places a tensor in one of a case's storages. It counts in elements.
type View struct {
	Storage int   `json:"storage"`
	Stride  []int `json:"stride"`
	Offset  int   `json:"offset"`
}

// EachTensor is an iterator over the tensors in v.
func (v Value) EachTensor(yield func(*Tensor) bool) {
	if v.Tensor != nil {
		yield(v.Tensor)
	}
	for _, t := range v.Tensors {
		if t != nil && !yield(t) {
			return
		}
	}
}

// IsNone reports whether v is None.
func (v Value) IsNone() bool { return v.Tensor == nil && v.Tensors == nil && v.Plain.IsNone() }

// Steps returns all of c's calls, in order. They share their arguments with c.
func (c *Case) Steps() []Step { return append(slices.Clip(c.Before), c.Step) }

// EachTensor is an iterator over the tensor arguments of every step: the positional ones, then the others by name.
func (c *Case) EachTensor(yield func(*Tensor) bool) {
	for _, step := range c.Steps() {
		values := slices.Clone(step.Args)
		for _, name := range slices.Sorted(maps.Keys(step.Kwargs)) {
			values = append(values, step.Kwargs[name])
		}
		for _, v := range values {
			for t := range v.EachTensor {
				if !yield(t) {
					return
				}
			}
		}
	}
}

// Map returns a copy of c, without what it must do, in which each argument is what f makes of it.
// f is given a copy of the argument that it may change. The bytes of the storages are shared with c.
func (c *Case) Map(f func(Value) Value) *Case {
	mapped := &Case{ID: c.ID, Storages: slices.Clone(c.Storages), Random: c.Random, Guard: c.Guard}
	for i, step := range c.Steps() {
		if i > 0 {
			mapped.Before = append(mapped.Before, mapped.Step)
		}
		mapped.Step = Step{Op: step.Op, Kwargs: map[string]Value{}}
		for _, v := range step.Args {
			mapped.Args = append(mapped.Args, f(v.clone()))
		}
		for _, name := range slices.Sorted(maps.Keys(step.Kwargs)) {
			mapped.Kwargs[name] = f(step.Kwargs[name].clone())
		}
	}
	return mapped
}

// Clone is like [Case.Map], and leaves the arguments as they are.
func (c *Case) Clone() *Case { return c.Map(func(v Value) Value { return v }) }

func (v Value) clone() Value {
	if t := v.Tensor; t != nil {
		view := View{t.View.Storage, slices.Clone(t.View.Stride), t.View.Offset}
		v.Tensor = &Tensor{Shape: slices.Clone(t.Shape), View: &view}
	}
	v.Tensors = slices.Clone(v.Tensors)
	for i, t := range v.Tensors {
		v.Tensors[i] = Value{Tensor: t}.clone().Tensor
	}
	return v
}

// String returns the calls in short, without their data: aten::add.Tensor(float32[2 3]:[1 2]+4, int64[3], alpha=2).
// Strides follow a colon unless they are row-major, an offset follows a plus, and tensors that share
// a storage end with an at sign and its number.
func (c *Case) String() string {
	var calls []string
	for _, step := range c.Steps() {
		var args []string
		for _, v := range step.Args {
			args = append(args, c.describe(v))
		}
		for _, name := range slices.Sorted(maps.Keys(step.Kwargs)) {
			args = append(args, name+"="+c.describe(step.Kwargs[name]))
		}
		calls = append(calls, step.Op+"("+strings.Join(args, ", ")+")")
	}
	return strings.Join(calls, "; ")
}

func (c *Case) describe(v Value) string {
	switch {
	case v.Tensors != nil:
		items := make([]string, len(v.Tensors))
		for i, t := range v.Tensors {
			items[i] = c.describe(Value{Tensor: t})
		}
		return "[" + strings.Join(items, ", ") + "]"
	case v.Tensor == nil:
		return v.Plain.String()
	case v.Tensor.DType != 0 || c.checkArgument(v.Tensor) != nil:
		return fmt.Sprint(v.Tensor.DType, v.Tensor.Shape)
	}
	t, view := v.Tensor, v.Tensor.View
	text := fmt.Sprintf("%v%v", c.Storages[view.Storage].DType, t.Shape)
	if !tensor.IsContiguous(t.Shape, view.Stride) {
		text += fmt.Sprintf(":%v", view.Stride)
	}
	if view.Offset != 0 {
		text += fmt.Sprintf("+%d", view.Offset)
	}
	for u := range c.EachTensor {
		if u != t && u.View != nil && u.View.Storage == view.Storage {
			return fmt.Sprintf("%s@%d", text, view.Storage)
		}
	}
	return text
}

// validate checks that the parts of c fit together. Whether views fit their storages shows when it runs.
func (c *Case) validate() error {
	if c.Op == "" {
		return fmt.Errorf("%w: it names no operator", ErrFormat)
	}
	for i, s := range c.Storages {
		if !s.DType.Valid() || len(s.Data)%s.DType.Size() != 0 {
			return fmt.Errorf("%w: storage %d has %d bytes of %v", ErrFormat, i, len(s.Data), s.DType)
		}
	}
	for t := range c.EachTensor {
		if err := c.checkArgument(t); err != nil {
			return err
		}
	}
	for i, data := range c.After {
		if i < 0 || i >= len(c.Storages) || len(data)%c.Storages[i].DType.Size() != 0 {
			return fmt.Errorf("%w: after has %d bytes for storage %d, of %d", ErrFormat, len(data), i, len(c.Storages))
		}
	}
	for _, v := range c.Out {
		for t := range v.EachTensor {
			if err := checkResult(t); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *Case) checkArgument(t *Tensor) error {
	if t.View == nil || t.View.Storage < 0 || t.View.Storage >= len(c.Storages) {
		return fmt.Errorf("%w: an argument is in none of the %d storages", ErrFormat, len(c.Storages))
	}
	return checkLayout(t)
}

func checkResult(t *Tensor) error {
	if err := checkLayout(t); err != nil {
		return err
	}
	if !t.DType.Valid() || t.Data != nil && len(t.Data) != tensor.Numel(t.Shape)*t.DType.Size() {
		return fmt.Errorf("%w: a result of %v%v has %d bytes", ErrFormat, t.DType, t.Shape, len(t.Data))
	}
	return nil
}

func checkLayout(t *Tensor) error {
	if err := tensor.CheckSizes(t.Shape); err != nil {
		return fmt.Errorf("%w: %w", ErrFormat, err)
	}
	if t.View != nil && len(t.View.Stride) != len(t.Shape) {
		return fmt.Errorf("%w: shape %v has strides %v", ErrFormat, t.Shape, t.View.Stride)
	}
	return nil
}
