package ops

import (
	"math"
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// An attention is one call of scaled dot-product attention.
type attention struct {
	query, key, value, mask *Tensor
	dropout                 float64
	causal, grouped         bool
	scale                   *float64
}

// headsOf returns the size of the third dimension from the end, or 1 if there is none.
func headsOf(t *Tensor) int {
	if t.Dim() < 3 {
		return 1
	}
	return t.Size(-3)
}

// check returns the sizes of the result.
func (a *attention) check(e lower.Engine) []int {
	q, k, v := a.query, a.key, a.value
	least := 2
	if a.grouped {
		least = 3
	}
	checkRank("query", q, least, tensor.MaxRank)
	checkFloat("query", q.DType())
	batch := sizesOf(q)[:q.Dim()-2]
	for i, t := range [...]*Tensor{k, v} {
		arg := [...]string{"key", "value"}[i]
		checkRank(arg, t, least, tensor.MaxRank)
		checkDType(arg, t, q.DType())
		own := sizesOf(t)[:t.Dim()-2]
		if heads := headsOf(t); a.grouped && heads != headsOf(q) {
			if heads == 0 || headsOf(q)%heads != 0 {
				failf(arg, errShape, "its %d heads do not divide the query's %d", heads, headsOf(q))
			}
			own = e.Concat(own[:len(own)-1], []int{1})
		}
		batch = broadcastSizes(arg, batch, own)
	}
	if k.Size(-1) != q.Size(-1) || k.Size(-2) != v.Size(-2) {
		failf("key", errShape, "sizes %v do not fit a query of %v and a value of %v", k.Sizes(), q.Sizes(), v.Sizes())
	}
	checkProbability("dropout_p", a.dropout)
	sizes := e.Concat(batch, []int{q.Size(-2), k.Size(-2)})
	if a.mask != nil {
		checkDType("attn_mask", a.mask, tensor.Bool, tensor.Float32, q.DType())
		checkBroadcast("attn_mask", a.mask, sizes)
	}
	sizes[len(sizes)-1] = v.Size(-1)
	return sizes
}

// isFlash reports whether PyTorch gives the call to its flash kernel, whose result is laid out like the query.
func (a *attention) isFlash() bool {
	q := a.query
	for _, t := range [...]*Tensor{q, a.key, a.value} {
		if t.Dim() != 4 || t.Size(0) != q.Size(0) || t.Size(3) != q.Size(3) || t.Size(2) == 0 || t.Stride(3) != 1 ||
			t.Size(1) != q.Size(1) && !a.grouped {
			return false
		}
	}
	return a.dropout == 0 && (a.mask == nil || a.mask.Dim() == 2 || a.mask.Dim() == 4)
}

// byHead returns t as an operand [B, heads, rows, columns], where B stands for the sizes in batch.
func byHead(s *Scope, t *Tensor, batch []int, heads, rows, columns int) backend.Operand {
	e := on(s, t)
	sizes := [...]int{tensor.Numel(batch), heads, rows, columns}
	switch {
	case slices.Equal(sizesOf(t), sizes[:]) && len(batch) == 1:
		return e.Operand(t)
	case len(batch) <= 1:
		return e.Expand(e.Operand(t), sizes[:])
	}
	return e.Operand(reshape(s, expand(s, t, slices.Concat(batch, sizes[1:])), sizes[:]))
}

// repeatHeads returns t with each head repeated in place, so that there are n. A single head is left to broadcast.
func repeatHeads(s *Scope, t *Tensor, n int) *Tensor {
	if headsOf(t) == 1 || headsOf(t) == n {
		return t
	}
	sizes := slices.Insert(t.Sizes(), t.Dim()-2, n/headsOf(t))
	return flatten(s, expand(s, unsqueeze(s, t, -3), sizes), -4, -3)
}

// job returns the job that fills out, for a call that has keys and whose result has elements.
func (a *attention) job(s *Scope, out *Tensor) backend.Attention {
	q, k, v := a.query, a.key, a.value
	batch, heads := sizesOf(out)[:max(out.Dim()-3, 0)], headsOf(out)
	queries, keys, features := q.Size(-2), k.Size(-2), q.Size(-1)
	scale := orElse(a.scale, 1/math.Sqrt(float64(features)))
	if features == 0 { // every product is 0
		q, features, scale = zeros(s, nil, q, 0, nil), 1, 1
		k = q
	}
	groups := max(headsOf(k), headsOf(v))
	if fewer := min(headsOf(k), headsOf(v)); fewer != 1 && fewer != groups {
		k, v, groups = repeatHeads(s, k, heads), repeatHeads(s, v, heads), heads
	}
	job := backend.Attention{
		Q:      byHead(s, q, batch, heads, queries, features),
		K:      byHead(s, k, batch, groups, keys, features),
		V:      byHead(s, v, batch, groups, keys, v.Size(-1)),
		Out:    byHead(s, out, batch, heads, queries, v.Size(-1)),
		Causal: a.causal,
		Scale:  scale,
	}
	if a.mask != nil {
		job.Mask = byHead(s, a.mask, batch, heads, queries, keys)
	}
	return job
}

// run returns the result, and the job that made it, which is zero if it took none.
func (a *attention) run(s *Scope) (*Tensor, backend.Attention) {
	e := on(s, a.query)
	sizes := a.check(e)
	var strides []int
	if a.isFlash() {
		strides = likeStrides(a.query, 0)
	} else if a.causal && a.mask != nil {
		failf("attn_mask", errArgument, "with these layouts it cannot be combined with is_causal")
	}
	out := e.Empty(a.query.DType(), sizes, strides)
	if out.Numel() == 0 || a.key.Size(-2) == 0 || a.dropout == 1 {
		return filled(s, out, zeroScalar), backend.Attention{}
	}
	job := a.job(s, out)
	if a.dropout == 0 {
		e.Run(&job)
	} else {
		p := a.dropout
		e.AttendThinned(new(job), func(weights backend.Operand) { dropWeights(s, e, weights, p) })
	}
	return out, job
}

var droppedOut = lower.NewFormula(func(x []Expr) Expr {
	weight, kept := x[3], x[2]
	return weight.Mul(succeeds(x[0], x[1], kept).Select(inverse(kept), kept.Const(0)))
})

// dropWeights zeroes each of weights with probability p, and scales up the others.
func dropWeights(s *Scope, e lower.Engine, weights backend.Operand, p float64) {
	key, counter := s.Context().Generator().Reserve(tensor.Numel(weights.Sizes))
	e.Store(droppedOut, weights, lower.Index(int(counter), weights.Strides),
		lower.Int(int(key)), lower.Float(1-p, weights.DType), e.From(weights))
}

//aten:attention scaled_dot_product_attention(Tensor query, Tensor key, Tensor value, Tensor? attn_mask=None, float dropout_p=0., bool is_causal=False, *, float? scale=None, bool enable_gqa=False) -> Tensor
func scaledDotProductAttention(s *Scope, query, key, value, attnMask *Tensor,
	dropoutP float64, isCausal bool, scale *float64, enableGQA bool,
) *Tensor {
	a := attention{query, key, value, attnMask, dropoutP, isCausal, enableGQA, scale}
	out, _ := a.run(s)
	return out
}

//aten:attention _scaled_dot_product_flash_attention_for_cpu(Tensor query, Tensor key, Tensor value, float dropout_p=0., bool is_causal=False, *, Tensor? attn_mask=None, float? scale=None) -> (Tensor output, Tensor logsumexp) as RawFlashAttention
func flashAttention(s *Scope, query, key, value, attnMask *Tensor,
	dropoutP float64, isCausal bool, scale *float64,
) (out, logsumexp *Tensor) {
	checkRank("query", query, 4, 4)
	checkRank("key", key, 4, 4)
	checkSizes("value", value, key.Size(0), key.Size(1), key.Size(2), query.Size(3))
	if attnMask != nil && attnMask.Dim() != 2 {
		checkRank("attn_mask", attnMask, 4, 4)
	}
	checkDType("attn_mask", attnMask, query.DType(), tensor.Float32)
	if dropoutP != 0 {
		failf("dropout_p", errArgument, "this operator has no dropout; use scaled_dot_product_attention")
	}
	a := attention{query, key, value, attnMask, 0, isCausal, true, scale}
	out, job := a.run(s)
	e, sizes := on(s, query), sizesOf(out)[:3]
	logsumexp = e.Empty(query.DType().Wide(), sizes, stridesInOrder(sizes, []int{1, 2, 0}))
	if !job.Q.Present() {
		return out, filled(s, logsumexp, zeroScalar)
	}
	e.LogSumExpOfScores(&job, e.Operand(logsumexp))
	return out, logsumexp
}
