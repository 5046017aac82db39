package pt2

import (
	"slices"

	"github.com/aten/aten"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/pt2/internal/archive"
)

// This file finds the buffers and inputs that a graph writes to, which the signature of an undecomposed one omits.

// markWrites marks the values that c writes to.
func (c *call) markWrites() {
	schema := c.op.Schema()
	training := slices.ContainsFunc([]string{"training", "use_input_stats"}, func(name string) bool {
		i := schema.Index(name)
		return i >= 0 && c.args[i].literal.Bool()
	})
	for i, a := range schema.Args {
		// The norms update their statistics, and no mark says so.
		if a.Written || training && (a.Name == "running_mean" || a.Name == "running_var") {
			markWritten(c.args[i].appendValues(nil)...)
		}
	}
}

// markWritten marks values, and those whose storage they share.
func markWritten(values ...*value) {
	for len(values) > 0 {
		v := values[0]
		if values = values[1:]; !v.written {
			if v.written = true; v.maker != nil {
				values = append(values, v.maker.bases(v)...)
			}
		}
	}
}

// bases returns the arguments that a result of c may be a view of. Alias marks say both too little
// (dropout) and too much (to), so they serve only where the call cannot be tried.
func (c *call) bases(result *value) []*value {
	if bases, ok := c.probe(result); ok {
		return bases
	}
	var marked []*value
	for i, a := range c.op.Schema().Args {
		if a.Alias != "" || a.Name == "self" || a.Name == "input" {
			marked = c.args[i].appendValues(marked)
		}
	}
	return marked
}

// probe makes the call on the meta device, with the layouts of the export, to see what result shares storage with.
func (c *call) probe(result *value) (bases []*value, ok bool) {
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
			bases = append(bases, v)
		}
	}
	return bases, true
}
