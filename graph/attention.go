package graph

import (
	"math"
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

// An attention is the steps that together compute softmax(Scale * Q Kᵀ + mask) V.
type attention struct {
	scorer, softmax, mixer *step
	// safe is set if a row with no score above -Inf gives zeros, as in a decomposed scaled_dot_product_attention.
	safe bool
}

// recognizeAttention makes s an attention, if it is the product that ends one.
func recognizeAttention(s *step) {
	mix, ok := s.job.(*backend.MatMul)
	if !ok || mix.Epilogue.Program != nil || !mix.A.DType.IsFloat() || mix.Out.DType != mix.A.DType {
		return
	}
	a := attention{mixer: s}
	if a.match(&mix.A) {
		a.replace()
	}
}

// rowsOf reports whether o is all of its buffer, in rows of the given length.
func rowsOf(o *backend.Operand, length int) bool {
	return o != nil && covers(o) && o.IsContiguous() && o.Sizes[len(o.Sizes)-1] == length
}

// match finds the steps that make weights, and reports whether nothing else needs what they make on the way.
func (a *attention) match(weights *backend.Operand) bool {
	keys := weights.Sizes[len(weights.Sizes)-1]
	p := producer(weights, a.mixer)
	if p == nil || !rowsOf(weights, keys) || !a.mixer.onlyReader(weights) {
		return false
	}
	var guard *step // which finds the rows that have a score
	if job := p.pointwise(); job != nil {
		y := resultOf(&job.Map).unrounded()
		if a.safe = y.Op == expr.Select; a.safe {
			guard, y = rowGuard(p, y, keys), y.arg(expr.Select, 2).unrounded()
		}
		in := y.input()
		if in == nil || a.safe && guard == nil || canFail(job) || !covers(in) || !in.IsContiguous() ||
			!job.Out[0].IsContiguous() || !p.onlyReader(in) {
			return false
		}
		if p = producer(in, p); p == nil {
			return false
		}
	}
	softmax, ok := p.job.(*backend.Softmax)
	if !ok || softmax.Log || !rowsOf(&softmax.In, keys) || !rowsOf(&softmax.Out, keys) {
		return false
	}
	a.softmax, a.scorer = p, producer(&softmax.In, p)
	if a.scorer == nil || !a.scorer.canWaitFor(a.mixer) || a.safe && guard.read[0].Block != softmax.In.Block ||
		slices.ContainsFunc(bufferOf(&softmax.In).readers, func(r *step) bool { return r != p && r != guard }) {
		return false
	}
	score, ok := a.scorer.job.(*backend.MatMul)
	rows := func(o *backend.Operand) int { return o.Sizes[len(o.Sizes)-2] }
	return ok && rowsOf(&score.Out, keys) && rows(&score.Out) == rows(weights) && score.A.DType == weights.DType
}

// rowGuard returns the reduction that finds the rows with an element above -Inf, if y gives zeros for the others.
func rowGuard(s *step, y term, keys int) *step {
	if !y.arg(expr.Select, 1).equals(0) {
		return nil
	}
	empty := y.arg(expr.Select, 0)
	negator, negation := empty.source(s)
	guard, test := negation.arg(expr.Not, 0).source(negator)
	element, bound := test.arg(expr.Not, 0).withScalar(expr.Eq)
	if !math.IsInf(bound, -1) || !rowsOf(element.input(), keys) || !inPlace(negator) {
		return nil
	}
	job, ok := guard.job.(*backend.Reduce)
	flags := empty.input()
	if !ok || job.Op != backend.Sum && job.Op != backend.Max || job.Kept != len(element.input().Sizes)-1 ||
		!job.Out.IsContiguous() || !slices.Equal(flags.Strides, []int{1, 0}) || flags.Sizes[1] != keys ||
		flags.Offset != 0 || len(bufferOf(flags).readers) > 1 || len(bufferOf(&job.Out).readers) > 1 {
		return nil
	}
	return guard
}

// hidden is a score so low that adding any real one to it changes nothing.
const hidden = -1e30

// slope returns k if t, in an epilogue, is k times the job's result plus what
// does not depend on that. Otherwise it is NaN.
func slope(t term) float64 {
	if t = t.unrounded(); t.Op == expr.Load && t.Imm == 0 {
		return 1
	}
	var k [3]float64
	for i := range t.Op.Arity() {
		k[i] = slope(t.arg(t.Op, i))
	}
	factor := func(i int) float64 {
		if v, ok := t.arg(t.Op, i).scalar(); ok && v != 0 {
			return v
		}
		return math.NaN()
	}
	switch {
	case k == [3]float64{}:
		return 0
	case t.Op == expr.Add:
		return nonzero(k[0] + k[1])
	case t.Op == expr.Sub:
		return nonzero(k[0] - k[1])
	case t.Op == expr.MulAdd && k[0] == 0 && k[1] == 0:
		return k[2]
	case (t.Op == expr.Mul || t.Op == expr.MulAdd) && k[1] == 0:
		return nonzero(k[0]*factor(1) + k[2])
	case (t.Op == expr.Mul || t.Op == expr.MulAdd) && k[0] == 0:
		return nonzero(k[1]*factor(0) + k[2])
	case t.Op == expr.Div:
		return nonzero(k[0] / factor(1))
	case t.Op == expr.Select && k[0] == 0 && factor(1) <= hidden:
		return k[2]
	case t.Op == expr.Select && k[0] == 0 && factor(2) <= hidden:
		return k[1]
	}
	return math.NaN()
}

func nonzero(k float64) float64 {
	if k == 0 {
		return math.NaN()
	}
	return k
}

// replace puts an attention in the place of the mixer, and what its mask needs in the places of the other steps.
func (a *attention) replace() {
	score, mix := backend.Clone(a.scorer.job.(*backend.MatMul)), a.mixer.job.(*backend.MatMul)
	scale := 1.0
	if score.Epilogue.Program != nil {
		if len(score.Epilogue.Program.Code) > maxScoreInstructions {
			return
		}
		scale = slope(resultOf(&score.Epilogue))
	}
	scale *= a.unscale(&score, func(j *backend.MatMul) *backend.Operand { return &j.A })
	scale *= a.unscale(&score, func(j *backend.MatMul) *backend.Operand { return &j.B })
	if !(scale > 0) || math.IsInf(scale, 0) {
		return
	}
	job := &backend.Attention{Q: score.A, K: transposed(score.B), V: mix.B, Out: mix.Out, Scale: scale}
	var masking [2]backend.Job
	if len(score.Epilogue.In) > 1 {
		job.Mask, masking = maskOf(score.Epilogue, a.safe)
	} else if score.Epilogue.Program != nil && score.Epilogue.Program.Uses(expr.Select) {
		return
	}
	if !byHeads(job) {
		return
	}
	weigher, scalers := producer(&mix.A, a.mixer), slices.Clone(a.scorer.read)
	a.mixer.set(job)
	for i, s := range []*step{a.scorer, a.softmax} {
		s.set(masking[i])
		s.fresh = masking[i] != nil
	}
	if weigher != a.softmax {
		weigher.dropIfUnread()
	}
	dropUnread(scalers)
}

// maxScoreInstructions bounds the programs that slope takes apart.
const maxScoreInstructions = 16

// unscale makes an operand of *job refer to what it is a multiple of, where that can be, and returns the factor.
func (a *attention) unscale(job **backend.MatMul, operand func(*backend.MatMul) *backend.Operand) float64 {
	p := producer(operand(*job), a.scorer)
	scaler := p.pointwise()
	if scaler == nil || canFail(scaler) || !p.canWaitFor(a.mixer) {
		return 1
	}
	x, factor := resultOf(&scaler.Map).withScalar(expr.Mul)
	trial := backend.Clone(*job)
	in := x.input()
	if in == nil || in.DType != scaler.Out[0].DType || !redirect(trial, operand(trial), &scaler.Out[0], in) {
		return 1
	}
	*job = trial
	return factor
}

func transposed(o backend.Operand) backend.Operand {
	o.Sizes, o.Strides = slices.Clone(o.Sizes), slices.Clone(o.Strides)
	slices.Reverse(o.Sizes[len(o.Sizes)-2:])
	slices.Reverse(o.Strides[len(o.Strides)-2:])
	return o
}

// maskOf returns what an epilogue makes of a result of zero, and the jobs that
// compute that, of which the first may be nil.
// A softmax that is not safe gives NaN for a row that is all -Inf, so the mask then has NaN there.
func maskOf(epilogue backend.Epilogue, safe bool) (mask backend.Operand, jobs [2]backend.Job) {
	full, m := epilogue.In[1].Sizes, backend.Map{In: slices.Clone(epilogue.In[1:]), Params: epilogue.Params}
	sizes, last := slices.Clone(full), len(full)-1
	for d := range last {
		if !slices.ContainsFunc(m.In, func(o backend.Operand) bool { return o.Strides[d] != 0 }) {
			sizes[d] = 1
		}
	}
	for i := range m.In {
		m.In[i].Sizes = sizes
	}
	dtype, programs := epilogue.Program.Inputs[0], maskPrograms.Get(epilogue.Program, newMaskPrograms)
	if m.Program = programs.plain; !safe {
		peaks := newTemporary(dtype, sizes[:last])
		jobs[0] = backend.Clone(&backend.Reduce{Map: m, Op: backend.Max, Kept: last, Out: peaks})
		peaks.Sizes, peaks.Strides = sizes, append(peaks.Strides, 0)
		m.Program, m.In = programs.poisoned, append(m.In, peaks)
	}
	mask = newTemporary(dtype, sizes)
	jobs[1] = backend.Clone(&backend.Pointwise{Map: m, Out: []backend.Operand{mask}})
	for d, size := range sizes {
		if size == 1 {
			mask.Strides[d] = 0
		}
	}
	mask.Sizes = full
	return mask, jobs
}

// A maskProgram is an epilogue's for a result of zero. The poisoned one gives NaN where one more input is -Inf.
type maskProgram struct{ plain, poisoned *expr.Program }

var maskPrograms expr.Memo[maskProgram]

func newMaskPrograms(epilogue *expr.Program) maskProgram {
	dtype := epilogue.Inputs[0]
	build := func(poisoned bool) *expr.Program {
		var b expr.Builder
		values := []expr.Expr{b.Const(dtype, tensor.FloatScalar(0))}
		for _, input := range epilogue.Inputs[1:] {
			values = append(values, b.Input(input).Load())
		}
		source := func(i int, _ expr.Instr, _ expr.Expr) expr.Expr { return values[i] }
		y := inlineProgram(&b, epilogue, source)[0].Cast(dtype)
		if poisoned {
			y = b.Input(dtype).Load().Eq(y.Const(math.Inf(-1))).Select(y.Const(math.NaN()), y)
		}
		b.Store(y, dtype)
		return b.Program()
	}
	return maskProgram{build(false), build(true)}
}

// byHeads turns the batch dimensions of job's operands, of which there may be any number, into a batch and heads.
func byHeads(job *backend.Attention) bool {
	// The counts of heads, and of heads that share their keys, are among the products of trailing batch sizes.
	counts := []int{1}
	for _, o := range []*backend.Operand{&job.Q, &job.Out} {
		for d := range len(o.Sizes) - 2 {
			counts = append(counts, tensor.Numel(o.Sizes[d:len(o.Sizes)-2]))
		}
	}
	slices.Sort(counts)
	counts = slices.Compact(counts)
	total := counts[len(counts)-1]
	for _, heads := range slices.Backward(counts) {
		for _, sharing := range counts {
			trial := *job
			fits := func(o *backend.Operand, sharing int) bool {
				return !o.Present() || regroup(o, total/heads, heads, sharing)
			}
			if heads%sharing == 0 && fits(&trial.Q, 1) && fits(&trial.Out, 1) && fits(&trial.Mask, 1) &&
				fits(&trial.K, sharing) && fits(&trial.V, sharing) {
				*job = trial
				return true
			}
		}
	}
	return false
}

// regroup gives a batch of matrices the two batch sizes [batch, heads/sharing], if each run of sharing of them are one.
func regroup(o *backend.Operand, batch, heads, sharing int) bool {
	rows := len(o.Sizes) - 2
	want, have := newTemporary(o.DType, []int{batch, heads / sharing, sharing}), newTemporary(o.DType, o.Sizes[:rows])
	c, ok := locate(&want, &have)
	if !ok {
		return false
	}
	grouped := c.pull(*o)
	if len(c.rejoin(&grouped)) != 3 || grouped.Strides[2] != 0 {
		return false
	}
	o.Sizes, o.Strides = append(grouped.Sizes[:2], o.Sizes[rows:]...), append(grouped.Strides[:2], o.Strides[rows:]...)
	return true
}
