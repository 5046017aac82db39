package vulkan

import (
	"github.com/aten/aten/api"
	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

var pointwiseModules = precisionsOf("pointwise")

// integers has an integer dtype of each size.
var integers = [...]tensor.DType{1: tensor.Uint8, 2: tensor.Int16, 4: tensor.Int32, 8: tensor.Int64}

// Pointwise implements [backend.Pointwiser]. It declines float64 transcendentals, and on a device without float64 all
// but copies of it.
func (d *Device) Pointwise(job *backend.Pointwise) error {
	m := job.Map
	if m.Program.IsCopy() {
		bits := integers[job.Out[0].DType.Size()] // which keeps every NaN as it is
		m.Program = expr.Copy(bits, bits)
	}
	if !d.accepts(&m, len(job.Out)) {
		return backend.ErrDeclined
	}
	s := newSpace(job.Out[0].Sizes)
	defer s.free()
	s.deal(0, 0, len(s.sizes))
	for i := range job.Out {
		s.add(&job.Out[i], true)
	}
	s.addInputs(&m)
	return d.pointwise(s, m.Program, m.Params)
}

// pointwise runs a program along axis 0 of a space, whose views are its outputs and then its inputs.
func (d *Device) pointwise(s *space, program *expr.Program, params []tensor.Scalar) error {
	return s.pieces(0, min(d.maxItems, d.maxMadds/workOf(program)), func(int) error {
		if t, ok := d.tilingFor(s, program); ok {
			return d.tiled(t, program, params)
		}
		plan := lanePlan{program: program, inputs: len(program.Outputs)}
		plan.choose(d, s, 0, s.views[:plan.inputs])
		l := d.launchOver(s)
		l.specialize(plan.lanes, flag(plan.spread))
		plan.finish(l, s, params)
		groups := api.Grid(int64(ceilDiv(s.count(0), plan.lanes*d.group)))
		return plan.run(l, pointwiseModules.pick(factsOf(program).double), groups, plan.evaluateAndStore)
	})
}
