package pt2

import (
	"slices"
	"strings"

	"github.com/aten/aten"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/pt2/internal/archive"
)

// This file finds the buffers and inputs that a graph writes to, which the signature of an undecomposed one omits.

// markWrites marks the values that c writes to.
func (b *builder) markWrites(c *call) {
	schema := c.op.Schema()
	training := slices.ContainsFunc([]string{"training", "use_input_stats"}, func(name string) bool {
		i := schema.Index(name)
		return i >= 0 && c.args[i].literal.Bool()
	})
	for i, a := range schema.Args {
		// The norms update their statistics, and no mark says so.
		if a.Written || training && (a.Name == "running_mean" || a.Name == "running_var") {
			b.markWritten(c.args[i].appendValues(nil)...)
		}
	}
}

// markWritten notes that the latest node writes to values.
func (b *builder) markWritten(values ...*value) {
	for _, v := range values {
		v.origin().writtenAt, b.lastWrite = b.nodes+1, b.nodes+1
	}
}

// written reports whether the graph writes to the storage of an input.
func (v *value) written() bool { return v.writtenAt > 0 }

// origin returns the first value that has v's storage.
func (v *value) origin() *value {
	var chain []*value
	converted := false
	for v.source == nil {
		if chain = append(chain, v); v.maker == nil {
			v.source = v
		} else if base := v.maker.base(v); base != nil {
			name := v.maker.op.Schema().Name
			v, converted = base, converted || name == "aten::to" || name == "aten::type_as"
		} else {
			v.source = v
		}
	}
	for _, view := range chain {
		view.source = v.source
	}
	v.source.converted = v.source.converted || converted
	return v.source
}

// base returns the argument that a result of c is a view of, or nil. Alias marks say both too
// little (dropout) and too much (to), so they serve only where the call cannot be tried.
func (c *call) base(result *value) *value {
	if base, ok := c.probe(result); ok {
		return base
	}
	for i, a := range c.op.Schema().Args {
		if a.Alias != "" || strings.Contains(c.op.Name(), "dropout") {
			return c.args[i].value
		}
	}
	return nil
}

// probe makes the call on the meta device, with the layouts of the export, to see what result shares storage with.
func (c *call) probe(result *value) (base *value, ok bool) {
	meta, err := aten.Pool("meta")
	if err != nil {
		return nil, false
	}
	s := aten.NewScope()
	defer s.Close()
	trial := *c
	trial.args = slices.Clone(c.args)
	for i, o := range trial.args {
		if o.literal.Kind() == dispatch.KindDevice {
			trial.args[i].literal = dispatch.Device(meta.Device())
		}
	}
	values, results := valuesOf(c.args), valuesOf(c.results)
	in, out := make([]dispatch.Value, len(values)), make([]dispatch.Value, len(results))
	for i, v := range values {
		if in[i] = v.hint; v.meta != nil {
			sizes, sized := archive.Hints(v.meta.Sizes)
			if strides, strided := archive.Hints(v.meta.Strides); sized && strided {
				in[i] = dispatch.Tensor(s.Adopt(meta.Empty(v.meta.DType.DType(), sizes, strides)))
			}
		}
		if in[i].IsNone() {
			return nil, false
		}
	}
	if trial.run(s, in, out) != nil {
		return nil, false
	}
	for i, v := range values {
		if in[i].Tensor().SharesStorage(out[slices.Index(results, result)].Tensor()) {
			return v, true
		}
	}
	return nil, true
}

// relaxViews lets each view copy where it must, if nothing writes to its storage afterwards. The strides that an
// export assumed are not always those that the kernels give, above all if it was made on another kind of device.
func (b *builder) relaxViews() {
	reshape, err := dispatch.Lookup("aten::reshape")
	if b.fail(err); err != nil {
		return
	}
	for _, c := range b.views {
		if self := c.args[0].value; self != nil && (c.number >= b.lastWrite || c.number >= self.origin().writtenAt) {
			c.op = reshape
		}
	}
}
