package matrix

import (
	"bytes"
	"math"
	"sync"
	"unsafe"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/micro"
	"github.com/aten/aten/backend/cpu/internal/parallel"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

// queryChunk is how many queries have their scores in memory at once.
const queryChunk = 6 * micro.TileRows

// Attention runs a job.
//
// An item is some queries of one head. It takes the keys a block at a time, and keeps for each query the greatest
// score so far, the sum of exponentials, and the weighted sum of values, which it rescales when the greatest grows.
func Attention(job *backend.Attention, limit parallel.Limit) (err error) {
	defer catchShortage(&err)
	checkTerms(max(job.Q.Sizes[3], job.V.Sizes[3]))
	c := hire(limit)
	defer c.dismiss()
	a := &c.attention
	a.crew, a.job, a.heads, a.sharing = c, job, job.Q.Sizes[1], job.Q.Sizes[1]/job.K.Sizes[1]
	a.depth, a.keys, a.width = job.Q.Sizes[3], job.K.Sizes[2], job.V.Sizes[3]
	queries, p := job.Q.Sizes[2], plane{2, 3}
	if job.Causal {
		a.keys = min(a.keys, queries)
	}
	if a.causal = job.Causal && queries > 1; queries == 1 { // the heads that share their keys serve as rows
		queries, p.rows, a.heads = a.sharing, 1, job.K.Sizes[1]
	}
	a.init(micro.For(job.Q.DType), &job.Out, &noEpilogue, p)
	a.block = roundUp(evenly(a.keys, maxDepth), a.k.Lanes)

	heads := job.Q.Sizes[0] * a.heads
	threads := c.limit.Threads(heads*(queries+trafficCost)*a.keys*(a.depth+a.width+2*trafficCost), grain)
	if a.rowCut = newCut(queries, micro.TileRows, 512); heads < 4*threads && heads%threads != 0 {
		a.rowCut.share(threads, queryChunk)
	}
	c.run(threads, heads*a.rowCut.parts, a, false)
	return nil
}

// An attention is a job divided into items.
type attention struct {
	crew *crew
	job  *backend.Attention
	target

	heads              int // that have items of their own
	sharing            int // query heads for each key head
	depth, keys, width int
	causal             bool
	block              int // keys
	rowCut             cut
}

// Do implements [parallel.Task].
func (a *attention) Do(seat, item int) {
	if w := a.crew.workers[seat]; a.k.DType == tensor.Float32 {
		(&head[float32]{attention: a, w: w}).attend(item)
	} else {
		(&head[float64]{attention: a, w: w}).attend(item)
	}
}

// A head is the work on one item, in the wide type T.
type head[T float32 | float64] struct {
	*attention
	w        *worker
	first    int // the position of the first query
	q        micro.Matrix
	unmasked int // keys

	// For each query.
	peaks, totals []T
	// For each query of a chunk.
	sums, factors []T
	scale         *T

	// For a block: its keys, as a matrix with a column for each or as panels, and its values.
	keyMatrix         micro.Matrix
	dotting           bool
	keyPanels, values panels
}

func (h *head[T]) attend(item int) {
	job, k, w := h.job, h.k, h.w
	index := item / h.rowCut.parts
	row, rows := h.rowCut.part(item % h.rowCut.parts)
	origin := w.sink.moveTo(&h.target)
	if origin[0], origin[1] = index/h.heads, index%h.heads; h.rows == 1 {
		origin[1] *= h.sharing
	}
	keyOrigin := []int{origin[0], origin[1] / h.sharing}
	origin[h.rows] += row
	w.sink.open(rows, h.width)
	h.unmasked = h.countUnmasked()

	if h.first, h.q = row, h.of(&job.Q, origin); h.q.DType != k.DType || h.q.Col != k.Size {
		copied := w.left.matrix(k, rows, h.depth)
		micro.Copy(copied, h.q, rows, h.depth)
		h.q = copied
	}
	state := elements[T](&w.attention.state, 2*rows+2*queryChunk+1)
	h.peaks, h.totals, state = state[:rows], state[rows:2*rows], state[2*rows:]
	h.sums, h.factors, h.scale = state[:queryChunk], state[queryChunk:2*queryChunk], &state[2*queryChunk]
	least, _ := k.DType.Limits()
	for i := range rows {
		h.peaks[i], h.totals[i] = T(least.Float()), 0
	}
	*h.scale = T(job.Scale)

	keys, values := plane{3, 2}.of(&job.K, keyOrigin), plane{2, 3}.of(&job.V, keyOrigin)
	for key := 0; key < h.seen(rows); key += h.block {
		h.load(keys.From(0, key), values.From(key, 0), min(h.block, h.seen(rows)-key), rows)
		for row := 0; row < rows; row += queryChunk {
			n := min(queryChunk, rows-row)
			if left := h.seen(row+n) - key; left > 0 {
				scores := h.score(row, n, key, min(left, h.block))
				h.weigh(scores, row, n, min(left, h.block), key == 0, left <= h.block)
			}
		}
	}
	w.sink.flush()
}

// seen returns how many keys the item's first rows see between them.
func (h *head[T]) seen(rows int) int {
	if h.causal {
		return min(h.unmasked, h.first+rows)
	}
	return h.unmasked
}

// countUnmasked returns how many keys there are before those that a Bool mask hides from every query, and at least 1.
// The rest are padding, or the unused part of a cache.
func (h *head[T]) countUnmasked() int {
	if !h.job.Mask.Present() || h.job.Mask.DType != tensor.Bool {
		return h.keys
	}
	mask := h.of(&h.job.Mask, h.w.sink.origin)
	if mask.Col != 1 || mask.Row != 0 && h.rowCut.length > 1 {
		return h.keys
	}
	return max(len(bytes.TrimRight(unsafe.Slice((*byte)(mask.Data), h.keys), "\x00")), 1)
}

// load makes a block of n keys and values ready for the kernels.
func (h *head[T]) load(keys, values micro.Matrix, n, rows int) {
	k := h.k
	h.keyMatrix, h.dotting = keys, rows <= fewRows && h.depth <= maxDepth && dottable(k, keys, h.depth)
	if !h.dotting {
		h.keyPanels = h.w.right.pack(k, keys, h.depth, n, false)
	}
	if h.values = panelsIn(values); rows > 2*fewRows || !readable(k, values, h.width) {
		h.values = h.w.attention.values.pack(k, values, n, h.width, false)
	}
}

// score returns the scaled and masked scores of some rows for n keys, from one on, with -Inf up to a whole vector.
func (h *head[T]) score(row, rows, key, n int) micro.Matrix {
	k := h.k
	scores := h.w.attention.scores.matrix(k, rows, n)
	var room [3]micro.Step
	steps := append(room[:0],
		micro.Step{Op: micro.Add, Data: scores.Data, Row: scores.Row},
		micro.Step{Op: micro.Scale, Data: unsafe.Pointer(h.scale)})
	if h.job.Mask.Present() {
		mask := h.mask(row, rows, key, n)
		steps = append(steps, micro.Step{Op: micro.Add, Data: mask.Data, Row: mask.Row})
	}
	t := micro.Tile{C: scores.Data, CRow: scores.Row, Steps: steps}
	if q := h.q.From(row, 0); h.dotting {
		clearRows(scores, rows, n)
		addDots(k, scores, q, h.keyMatrix, rows, h.depth, n)
		runAcross(k, &t, rows, n)
	} else {
		for from := 0; from < h.depth; from += maxDepth {
			t.Steps = stepsOfSlice(steps, from == 0, from+maxDepth >= h.depth)
			multiply(k, t, q.From(0, from), h.keyPanels.start().below(from), rows, min(maxDepth, h.depth-from), n)
		}
	}
	padded := roundUp(n, k.Lanes)
	for i := range rows {
		line := unsafe.Slice((*T)(scores.From(i, 0).Data), padded)
		for j := max(min(n, h.seen(row+i+1)-key), 0); j < padded; j++ {
			line[j] = T(math.Inf(-1))
		}
	}
	return scores
}

// multiply runs t, whose steps and C are set, on the product of a and b.
func multiply(k *micro.Kernels, t micro.Tile, a micro.Matrix, b place, rows, depth, cols int) {
	setLeft(&t, a, depth)
	t.Rows, t.Format, t.Ahead = rows, b.format(), uintptr(a.Data)
	for ; t.Col < cols; t.Col += k.Width {
		panel := b.panel(k, t.Col)
		t.Cols, t.B, t.BStep = min(k.Width, cols-t.Col), panel.Data, panel.Row
		k.Run(&t)
	}
}

// weigh turns the scores of some rows for n keys into weights, and adds the weighted values to the sink.
func (h *head[T]) weigh(scores micro.Matrix, row, rows, n int, first, last bool) {
	k := h.k
	peaks, totals, factors := h.peaks[row:row+rows], h.totals[row:row+rows], h.factors[:rows]
	copy(factors, peaks)
	k.Exponentiate(&micro.Scores{
		Rows: rows, Cols: roundUp(n, k.Lanes), Data: scores.Data, Row: scores.Row,
		Peaks: unsafe.Pointer(&peaks[0]), Sums: unsafe.Pointer(&h.sums[0]),
	})
	out := h.w.sink.sums.From(row, 0)
	room := [2]micro.Step{
		{Op: micro.Add, Data: out.Data, Row: out.Row},
		{Op: micro.Scale, Data: unsafe.Pointer(&factors[0]), Row: k.Size},
	}
	t := micro.Tile{C: out.Data, CRow: out.Row, Steps: room[:]}
	if !first {
		for i, old := range factors {
			factors[i] = T(math.Exp(float64(old - peaks[i])))
			totals[i] *= factors[i]
		}
		runAcross(k, new(t), rows, h.width)
	}
	for i := range totals {
		if totals[i] += h.sums[i]; totals[i] != 0 {
			factors[i] = 1 / totals[i]
		} else {
			factors[i] = 0
		}
	}
	t.Steps = stepsOfSlice(t.Steps, first, last)
	multiply(k, t, scores, h.values.start(), rows, n, h.width)
}

// mask returns what is added to the scores of some rows for n keys, from one on.
func (h *head[T]) mask(row, rows, key, n int) micro.Matrix {
	k, w := h.k, h.w
	mask := h.of(&h.job.Mask, w.sink.origin)
	switch {
	case mask.DType == k.DType && mask.Col == k.Size:
		return mask.From(row, key)
	case h.rowCut.parts > 1 || h.rowCut.length*h.keys*k.Size > blockBytes:
		return h.convertMask(mask.From(row, key), rows, n)
	}
	// A small mask is converted whole, since the next head usually has the same.
	if part := position(&h.job.Mask, w.sink.origin); w.maskHolds != part {
		w.maskHolds, w.mask = part, h.convertMask(mask, h.rowCut.length, h.keys)
	}
	return w.mask.From(row, key)
}

// convertMask returns the first rows and columns of a mask as terms of the kernels' type.
func (h *head[T]) convertMask(mask micro.Matrix, rows, cols int) micro.Matrix {
	k, w := h.k, h.w
	converted := w.attention.mask.matrix(k, rows, cols)
	if mask.Row == 0 {
		rows, converted.Row = 1, 0
	}
	if mask.DType != tensor.Bool {
		micro.Copy(converted, mask, rows, cols)
		return converted
	}
	out := backend.Operand{Block: &w.attention.mask.HostBlock, DType: k.DType}
	w.sink.flat.convert(out, converted.Row/k.Size, additiveMasks()[k.DType], mask, rows, cols)
	return converted
}

// additiveMasks turn a Bool into 0 or -Inf of each wide float type.
var additiveMasks = sync.OnceValue(func() (epilogues [tensor.Float64 + 1]*backend.Epilogue) {
	for _, dtype := range []tensor.DType{tensor.Float32, tensor.Float64} {
		var b expr.Builder
		zero := b.Const(dtype, tensor.FloatScalar(0))
		b.Store(b.Input(tensor.Bool).Load().Select(zero, zero.Const(math.Inf(-1))), dtype)
		epilogues[dtype] = &backend.Epilogue{Program: b.Program(), In: make([]backend.Operand, 1)}
	}
	return epilogues
})
