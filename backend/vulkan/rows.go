package vulkan

import (
	"slices"
	"sync"

	"github.com/aten/aten/api"
	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/internal/spirv"
	"github.com/aten/aten/tensor"
)

// A rowKind is a KIND of rows.comp.
type rowKind int

const (
	softmaxRows rowKind = iota
	logSoftmaxRows
	normRows
	rmsNormRows
)

const (
	rowsIn    = 1  // the view of the input, which stands where the program's input 0 would
	smallTeam = 16 // for small jobs, whatever their rows' length
)

// A rowJob is a softmax or a norm. Its Map's input 0 is the job's input, and is read as the float32 result.
type rowJob struct {
	backend.Map
	kind       rowKind
	kept       int
	epsilon    float64
	out        *backend.Operand
	mean, rstd backend.Operand
}

// Softmax implements [backend.Softmaxer]. It leaves float64, and a few very long rows, to shared code.
func (d *Device) Softmax(job *backend.Softmax) error {
	return d.rows(&rowJob{
		Map:  backend.Map{Program: expr.Copy(tensor.Float32, job.Out.DType), In: []backend.Operand{job.In}},
		kind: softmaxRows + rowKind(flag(job.Log)), kept: len(job.In.Sizes) - 1, out: &job.Out,
	})
}

// Norm implements [backend.Normalizer]. It leaves float64, and a few very long rows, to shared code.
func (d *Device) Norm(job *backend.Norm) error {
	if job.In.DType == tensor.Float64 {
		return backend.ErrDeclined
	}
	j := rowJob{
		kind: normRows + rowKind(flag(job.RMS)), kept: job.Kept, epsilon: job.Epsilon,
		out: &job.Out, mean: job.Mean, rstd: job.Rstd,
	}
	j.Program = normProgram(normKey{job.Epilogue.Program, job.Weight.DType, job.Bias.DType, job.Out.DType})
	j.In, j.Params = append(make([]backend.Operand, 0, 4), job.In), job.Epilogue.Params
	if job.Epilogue.Program != nil {
		j.In = append(j.In, job.Epilogue.In[1:]...)
	}
	for _, o := range [...]backend.Operand{job.Weight, job.Bias} {
		if o.Present() {
			j.In = append(j.In, o)
		}
	}
	return d.rows(&j)
}

type normKey struct {
	epilogue          *expr.Program
	weight, bias, out tensor.DType
}

var normPrograms sync.Map // from normKey to *expr.Program

// normProgram returns the program that scales and shifts a normalized value, and passes it through an epilogue. Its
// inputs are the epilogue's, and then the weight and the bias if there are any.
func normProgram(key normKey) *expr.Program {
	if p, ok := normPrograms.Load(key); ok {
		return p.(*expr.Program)
	}
	epilogue := key.epilogue
	if epilogue == nil {
		epilogue = expr.Copy(tensor.Float32, key.out)
	}
	var b expr.Builder
	inputs := []expr.Expr{b.Input(tensor.Float32).Load()}
	for _, dtype := range epilogue.Inputs[1:] {
		inputs = append(inputs, b.Input(dtype).Load())
	}
	if key.weight != 0 {
		inputs[0] = inputs[0].Mul(b.Input(key.weight).Load().Cast(tensor.Float32))
	}
	if key.bias != 0 {
		inputs[0] = inputs[0].Add(b.Input(key.bias).Load().Cast(tensor.Float32))
	}
	var params []expr.Expr
	for _, dtype := range epilogue.Params {
		params = append(params, b.Param(dtype))
	}
	b.Store(b.Inline(epilogue, func(in expr.Instr, _ expr.Expr) expr.Expr {
		if in.Op == expr.Param {
			return params[in.Imm]
		}
		return inputs[in.Imm]
	})[0], key.out)
	p := b.Program()
	normPrograms.Store(key, p)
	return p
}

// rows runs a job with rows.comp, or declines it.
func (d *Device) rows(j *rowJob) error {
	const outputs, manySteps, manyToCopy = 3, 32, 8
	in := &j.In[0]
	if factsOf(j.Program).double || !d.accepts(&j.Map, outputs) ||
		slices.Contains([]tensor.DType{in.DType, j.mean.DType, j.rstd.DType}, tensor.Float64) {
		return backend.ErrDeclined
	}
	s := newSpace(in.Sizes)
	defer s.free()
	s.deal(0, j.kept, len(s.sizes))
	s.deal(1, 0, j.kept)
	s.add(j.out, true)
	s.addInputs(&j.Map)
	s.add(&j.mean, true)
	s.add(&j.rstd, true)
	s.follow(0, &s.views[rowsIn])
	s.follow(1, &s.views[rowsIn])

	// A large input that lies across the output's rows is first copied to lie along them, unless it is broadcast.
	transposed := s.fastAxis(&s.views[rowsIn]) == 1 && s.fastAxis(&s.views[0]) == 0
	if transposed && s.total() >= manyToCopy*d.busy && s.total() <= tensor.Span(in.Sizes, in.Strides) {
		s.follow(0, &s.views[0])
		memory, err := d.relay(in, s.axes[0]...)
		if err != nil {
			return err
		}
		defer d.release(memory)
		return d.rows(j)
	}

	// A team is one work group at most, so it must be worth leaving the rest of the device idle.
	t := d.rowTeamFor(s, j)
	if t.steps > 4*d.maxSteps || t.steps > manySteps && s.count(1)*t.size < d.busy/16 && s.total() > d.small {
		return backend.ErrDeclined
	}
	return s.pieces(1, d.maxItems/s.count(0), func(int) error { return d.dispatchRows(s, j, d.rowTeamFor(s, j)) })
}

// A rowTeam says how invocations share the rows.
type rowTeam struct {
	plan               lanePlan
	axis               int
	size, steps, group int
	kept               bool // whether the row stays in registers
}

func (d *Device) rowTeamFor(s *space, j *rowJob) rowTeam {
	const fewSteps, fewNeighbours = 4, 16
	t := rowTeam{plan: lanePlan{program: j.Program, inputs: rowsIn, extras: 1, computed: true, lanes: 1}}
	if s.total() <= d.small {
		t.size, t.group = smallTeam, d.group
		return t // its steps are few enough for any driver
	}
	largest := floorPow2(int(min(d.info.Limits.Invocations, d.info.Limits.GroupSize[0])))
	most := largest
	if t.axis = s.fastAxis(&s.views[rowsIn]); t.axis == 0 {
		t.plan.choose(d, s, 0, s.views[:rowsIn+1])
	} else {
		most /= min(fewNeighbours, ceilPow2(s.count(1)))
	}
	turns := ceilDiv(s.count(0), t.plan.lanes)
	t.size = ceilPow2(ceilDiv(turns*t.plan.lanes, d.unrolled)) // the least that keeps the row in registers
	if t.axis == 0 {
		t.size = max(t.size, min(ceilPow2(ceilDiv(turns, fewSteps)), d.group), min(ceilPow2(turns), fewSteps))
	}
	t.size = min(t.size, most)
	for t.size < min(turns, most, d.group) && t.size*s.count(1) < d.busy/4 {
		t.size *= 2
	}
	t.steps, t.group = ceilDiv(turns, t.size), max(d.group, t.size*largest/most)
	t.kept = t.steps*t.plan.lanes <= d.unrolled && t.steps*t.plan.lanes*len(j.Program.Code) <= 4*maxUnrolled
	return t
}

func (d *Device) dispatchRows(s *space, j *rowJob, t rowTeam) error {
	l, module, shuffled := d.launchOver(s), "rows.plain", 1
	subgroup := int(d.info.Limits.SubgroupSize)
	if t.axis == 0 && d.hasSubgroupsFor(t.group) {
		l.subgroupSize, module, shuffled = subgroup, "rows.subgroups", min(subgroup, t.size)
	}
	l.group = t.group
	l.specialize(t.plan.lanes, flag(t.plan.spread), t.axis, int(j.kind), t.size, shuffled, t.steps*flag(t.kept))
	l.specialize(int(j.mean.DType), int(j.rstd.DType))
	l.extra64(tensor.FloatScalar(j.epsilon).Bits(tensor.Float32))
	t.plan.finish(l, s, j.Params)
	dtype := j.In[0].DType
	return t.plan.run(l, module, api.Grid(int64(ceilDiv(s.count(1), t.group/t.size))), func(linker *spirv.Linker) {
		b := linker.Define("fetch")
		for lane, bits := range t.plan.load(b, rowsIn, dtype) {
			b.Call("keep", b.Uint(lane), fromBits(b, bits, dtype))
		}
		t.plan.evaluateAndStore(linker)
	}, byte(dtype))
}
