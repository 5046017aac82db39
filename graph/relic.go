package graph

import (
	"cmp"
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// This file lets a weight that plans use only in another form give up its
// memory, and come back if it is needed after all.

// A relic is a part of a weight that lives on in a constant.
type relic struct {
	weight *weight
	part   backend.Operand // of the weight

	constant *constant
	// If the constant has more than this part: the size of what it was made from, and the part's place in that.
	size  int
	place backend.Operand
	op    *dispatch.Operator
}

// weights iterates over the weights that a fixed buffer is, or is computed from in one step.
func (b *buffer) weights(yield func(*weight) bool) {
	if b.weight != nil && !yield(b.weight) {
		return
	}
	for _, s := range b.steps() {
		for _, o := range s.read {
			if w := bufferOf(o).weight; w != nil && !yield(w) {
				return
			}
		}
	}
}

// isAllOfSpareWeight reports whether o is each byte of a weight whose original nothing needs or refers to.
func isAllOfSpareWeight(o *backend.Operand) bool {
	w := bufferOf(o).weight
	offset, n := o.Extent()
	return w != nil && !w.needed && w.whole.Sole() && offset == 0 && n == w.size && distinct(o)
}

// newRelicsIn is like relicsIn, but returns nil if none of the weights has any use for more relics.
func newRelicsIn(o *backend.Operand) []relic {
	for w := range bufferOf(o).weights {
		if !w.needed && w.relics == nil {
			return relicsIn(o)
		}
	}
	return nil
}

// relicsIn returns the parts of weights that a fixed operand holds, as they are or as copies. They lack their constant.
func relicsIn(o *backend.Operand) (relics []relic) {
	bare := func(o *backend.Operand) backend.Operand {
		return backend.Operand{DType: o.DType, Offset: o.Offset, Sizes: o.Sizes, Strides: o.Strides}
	}
	b := bufferOf(o)
	if b.weight != nil {
		return []relic{{weight: b.weight, part: bare(o)}}
	}
	end := 0
	for _, s := range b.steps() {
		from, to := copyOf(s)
		if from == nil || to.Offset < end || bufferOf(from).weight == nil {
			return nil
		}
		end = to.Offset + tensor.Span(to.Sizes, to.Strides)
		r := relic{weight: bufferOf(from).weight, part: bare(from), size: b.size, place: bare(to), op: s.op}
		relics = append(relics, r)
	}
	if o.Offset != 0 || !distinct(o) || tensor.Span(o.Sizes, o.Strides)*o.DType.Size() != b.size {
		return nil
	}
	return relics
}

// distinct reports whether o, leaving out the dimensions along which it does not move, is dense.
func distinct(o *backend.Operand) bool {
	sizes := slices.Clone(o.Sizes)
	for d, stride := range o.Strides {
		if stride == 0 {
			sizes[d] = 1
		}
	}
	return tensor.IsDense(sizes, o.Strides)
}

// drop frees the original of a weight, if nothing needs it and it can be had back from some of its relics.
func (st *store) drop(w *weight, relics []relic) {
	if w.needed || w.whole == nil {
		return
	}
	if w.relics == nil {
		if w.relics = st.tiling(relics, w.size); w.relics == nil {
			return
		}
		for _, r := range w.relics {
			r.constant.users++
		}
	}
	st.setOriginal(w, nil)
	st.pool.Trim()
}

// tiling returns some of the relics of a weight that hold each of its bytes, or nil.
func (st *store) tiling(relics []relic, size int) (tiles []relic) {
	_, unpacks := st.device.(backend.Unpacker)
	slices.SortFunc(relics, func(a, b relic) int { return cmp.Compare(a.part.Offset, b.part.Offset) })
	end := 0
	for _, r := range relics {
		if offset, n := r.part.Extent(); offset == end && distinct(&r.part) && (unpacks || r.constant.job == nil) {
			tiles, end = append(tiles, r), end+n
		}
	}
	if end != size {
		return nil
	}
	return tiles
}

// restore brings a weight back, if it was dropped.
func (st *store) restore(w *weight) error {
	if w.whole != nil {
		return nil
	}
	whole, err := st.pool.Empty(tensor.Uint8, []int{w.size}, nil)
	for i := 0; i < len(w.relics) && err == nil; i++ {
		err = st.retrieve(w.relics[i], blockOf(whole))
	}
	if err != nil {
		whole.Release()
		return err
	}
	st.setOriginal(w, whole)
	return nil
}

// retrieve stores a relic in its place in the block of its weight.
func (st *store) retrieve(r relic, block tensor.Block) error {
	if !r.place.Present() {
		return st.unpack(r.constant, block)
	}
	if r.part.Block, r.place.Block = block, r.constant.block; r.constant.job != nil {
		unpacked, err := st.pool.Empty(tensor.Uint8, []int{r.size}, nil)
		if err != nil {
			return err
		}
		defer unpacked.Release()
		r.place.Block = blockOf(unpacked)
		if err := st.unpack(r.constant, r.place.Block); err != nil {
			return err
		}
	}
	var calls dispatch.Context
	defer calls.Close()
	return st.run(&calls, r.op, copyJob(r.part, r.place))
}

func (st *store) unpack(c *constant, into tensor.Block) error {
	job := backend.Clone(c.job)
	weightOf(job).Block = into
	return st.device.(backend.Unpacker).Unpack(job, c.block)
}

// run runs a job on real blocks, on behalf of op.
func (st *store) run(calls *dispatch.Context, op *dispatch.Operator, job backend.Job) error {
	return calls.As(op, func(c *dispatch.Call) error {
		lower.On(c, st.pool).Run(job)
		return nil
	})
}
