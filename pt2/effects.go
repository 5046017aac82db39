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
		} else if v.maker.findBases(); v.base != nil {
			name := v.maker.op.Schema().Name
			v, converted = v.base, converted || name == "aten::to" || name == "aten::type_as"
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

// findBases sets the base of each result of c that is a view. Alias marks say both too little
// (dropout) and too much (to), so they serve only where the call cannot be tried.
func (c *call) findBases() {
	if c.probed {
		return
	}
	if c.probed = true; c.probe() {
		return
	}
	i := slices.IndexFunc(c.op.Schema().Args, func(a dispatch.Argument) bool {
		return a.Alias != "" || strings.Contains(c.op.Name(), "dropout")
	})
	if i >= 0 {
		for _, result := range valuesOf(c.results) {
			result.base = c.args[i].value
		}
	}
}

// probe makes the call on the meta device, with the layouts of the export, to see
// what its results share storage with. It reports whether the call could be made.
func (c *call) probe() bool {
	meta, err := aten.Pool("meta")
	if err != nil {
		return false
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
			return false
		}
	}
	if trial.run(s, in, out) != nil {
		return false
	}
	for k, result := range results {
		shares := func(v dispatch.Value) bool { return v.Tensor().SharesStorage(out[k].Tensor()) }
		if i := slices.IndexFunc(in, shares); i >= 0 {
			result.base = values[i]
		}
	}
	return true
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
