package lower

import (
	"iter"
	"math"
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

// A weighing is the softmax of the scores of a tile of queries, before its division.
type weighing struct {
	tile                        // over [B, G, H/G, L]
	weights     backend.Operand // exp(score - peak), along one more dimension for the keys
	peaks, sums backend.Operand // of each query's scores and weights
}

// byGroup returns o [B, H, ...] as [B, G, H/G, ...].
func (e Engine) byGroup(o backend.Operand, groups int) backend.Operand {
	if !o.Present() {
		return o
	}
	members := o.Sizes[1] / groups
	o = e.Insert(o, 1, groups)
	o.Sizes[2], o.Strides[1] = members, members*o.Strides[2]
	return o
}

// keysOf returns the keys or the values [B, G, S, ...] that the tile's queries see, as [B, G, H/G, S, ...].
func (e Engine) keysOf(w *weighing, o backend.Operand) backend.Operand {
	o = e.part(tile{w.start[:2], w.sizes[:2]}, o)
	return e.Insert(e.Narrow(o, 2, 0, w.weights.Sizes[4]), 2, w.sizes[2])
}

var (
	maskedScore = NewFormula(func(x []expr.Expr) expr.Expr {
		score, mask, ahead := x[0].Mul(x[1]), x[2], x[3]
		hidden := score.Const(math.Inf(-1))
		if mask.Valid() && mask.Type() == tensor.Bool {
			mask = mask.Select(score.Const(0), hidden)
		}
		if mask.Valid() {
			score = score.Add(mask.Cast(score.Type()))
		}
		if ahead.Valid() {
			score = ahead.Gt(ahead.Const(0)).Select(hidden, score)
		}
		return score
	})
	weightOf = NewFormula(func(x []expr.Expr) expr.Expr {
		score, peak := x[0], x[1]
		return score.Sub(peak.Eq(peak.Const(math.Inf(-1))).Select(peak.Const(0), peak)).Exp()
	})
	weightedMean = NewFormula(func(x []expr.Expr) expr.Expr {
		total, sum, zero := x[0], x[1], x[1].Const(0)
		return sum.Eq(zero).Select(zero, total.Div(sum))
	})
	logOfSum = NewFormula(func(x []expr.Expr) expr.Expr {
		peak, sum, zero := x[0], x[1], x[1].Const(0)
		return sum.Eq(zero).Select(zero, peak.Add(sum.Log()))
	})
)

// weighings goes through the queries of job a tile at a time. It also returns the most queries that a tile has.
func (e Engine) weighings(job *backend.Attention) (most int, all iter.Seq[*weighing]) {
	groups, keys, wide := job.K.Sizes[1], job.K.Sizes[2], job.Q.DType.Wide()
	q, mask := e.byGroup(job.Q, groups), e.byGroup(job.Mask, groups)
	most, boxes := tiles(q.Sizes[:4], max(keys, job.V.Sizes[3]))
	scores, peaks, sums := e.Temp(wide, most*keys), e.Temp(wide, most), e.Temp(wide, most)
	return most, func(yield func(*weighing) bool) {
		for t := range boxes {
			seen, ahead := keys, Arg{}
			if job.Causal {
				seen, ahead = min(keys, t.start[3]+t.sizes[3]), Index(-t.start[3], []int{0, 0, 0, -1, 1})
			}
			sizes := append(slices.Clip(t.sizes), seen)
			w := &weighing{t, e.Reshape(scores, sizes...), e.Reshape(peaks, t.sizes...), e.Reshape(sums, t.sizes...)}
			e.Run(&backend.MatMul{A: e.part(t, q), B: e.Permute(e.keysOf(w, job.K), 0, 1, 2, 4, 3), Out: w.weights})
			all := e.From(w.weights)
			e.Store(maskedScore, w.weights, all, Float(job.Scale, wide),
				e.From(e.Narrow(e.part(t, mask), 4, 0, seen)), ahead)
			e.combine(backend.Max, w.peaks, sizes, 0, Identity, all)
			e.Store(weightOf, w.weights, all, e.From(e.repeated(w.peaks, sizes)))
			e.Total(w.sums, sizes, 0, Identity, all)
			if !yield(w) {
				return
			}
		}
	}
}

func (e Engine) expandAttention(job *backend.Attention) {
	e.AttendThinned(job, func(backend.Operand) {})
}

// AttendThinned runs job a tile of queries at a time. thin may scale each weight of a tile before the values
// are multiplied by it. The weights are contiguous, and of the wide type.
func (e Engine) AttendThinned(job *backend.Attention, thin func(weights backend.Operand)) {
	values, out := job.V, e.byGroup(job.Out, job.K.Sizes[1])
	if wide := values.DType.Wide(); wide != values.DType {
		values = e.Temp(wide, values.Sizes...)
		e.Copy(values, job.V)
	}
	most, all := e.weighings(job)
	totals := e.Temp(values.DType, most*values.Sizes[3])
	for w := range all {
		thin(w.weights)
		dst := e.part(w.tile, out)
		total := e.Reshape(totals, dst.Sizes...)
		e.Run(&backend.MatMul{A: w.weights, B: e.keysOf(w, values), Out: total})
		e.Store(weightedMean, dst, e.From(total), e.From(e.repeated(w.sums, dst.Sizes)))
	}
}

// LogSumExpOfScores stores in out [B, H, L] the logarithm of the divisor
// of each query's softmax in job, or 0 for a query that sees no key.
func (e Engine) LogSumExpOfScores(job *backend.Attention, out backend.Operand) {
	out = e.byGroup(out, job.K.Sizes[1])
	_, all := e.weighings(job)
	for w := range all {
		e.Store(logOfSum, e.part(w.tile, out), e.From(w.peaks), e.From(w.sums))
	}
}
