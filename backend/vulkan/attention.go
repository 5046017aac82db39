package vulkan

import (
	"math"
	"slices"

	"github.com/aten/aten/api"
	"github.com/aten/aten/backend"
	"github.com/aten/aten/tensor"
)

const (
	attentionGroup = 128 // invocations that share a tile of queries
	manyBlocks     = 4   // of keys
	fewQueries     = 2   // up to which each has a work group of its own
)

// An attention is a job with its sizes by name.
type attention struct {
	*backend.Attention
	batch, heads, queries, keys int
	width                       int // the greater of a key's and a value's
}

func newAttention(job *backend.Attention) attention {
	q, v := job.Q.Sizes, job.V.Sizes
	return attention{job, q[0], q[1], q[2], v[2], max(q[3], v[3])}
}

// Attention implements [backend.Attender]. It declines float64, heads too wide for a work group, operands of 2^31
// elements or more, and on a software driver rows of more keys than its loops can take.
func (d *Device) Attention(job *backend.Attention) error {
	a := newAttention(job)
	for _, o := range [...]*backend.Operand{&job.Q, &job.K, &job.V, &job.Out, &job.Mask} {
		if o.DType == tensor.Float64 || o.Present() && tensor.Span(o.Sizes, o.Strides) >= math.MaxInt32 {
			return backend.ErrDeclined
		}
	}
	if max(a.batch, a.heads) > maxGroups || a.queries >= 1<<30 || a.keys > d.matrix.maxKeys {
		return backend.ErrDeclined
	}
	if a.queries <= fewQueries {
		return d.attendEach(a)
	}
	if queries, keys, ok := d.flexibleTile(a); ok {
		width := max(ceilPow2(a.width), 32)
		wide := job.Q.Sizes[3] == width && job.V.Sizes[3] == width
		exact := wide && a.queries%queries == 0 && a.keys%keys == 0
		apart := wide && a.keys >= manyBlocks*keys // the last block of keys then has code of its own
		module := "attend_flexible.bf16"
		if job.Q.DType == tensor.Float16 {
			module = "attend_flexible.f16"
		}
		return d.attendTiles(a, module, queries, keys, width, flag(!exact && !apart), flag(!exact))
	}
	if queries, keys, quads, ok := d.scalarTile(a); ok {
		return d.attendTiles(a, "attend", queries, keys, quads)
	}
	return backend.ErrDeclined
}

// whole reports whether the rows of all operands but the mask are whole packets.
func (a *attention) whole() bool {
	for _, o := range [...]*backend.Operand{&a.Q, &a.K, &a.V, &a.Out} {
		if !o.Present() || !inPackets(o, 3) || o.Sizes[3]*o.DType.Size()%packetBytes != 0 {
			return false
		}
	}
	return true
}

// tiles returns how many work groups there are with that many queries each.
func (a *attention) tiles(queries int) int { return a.batch * a.heads * ceilDiv(a.queries, queries) }

// flexibleTile returns the queries and keys that attend_flexible.comp takes at once, if it can run a job.
func (d *Device) flexibleTile(a attention) (queries, keys int, ok bool) {
	switch {
	case a.tiles(64) < d.matrix.processors:
		queries, keys = 32, 128
	case a.keys <= 256 || a.width > 64:
		queries, keys = 64, 32
	default:
		queries, keys = 64, 64
	}
	return queries, keys, a.whole() && a.Out.DType == a.Q.DType && a.width <= 128 &&
		d.offersFlexible(a.Q.DType, attentionGroup, queries, 32, 32)
}

// offersFlexible reports whether a work group of that size can multiply flexible matrices of a dtype and a shape.
func (d *Device) offersFlexible(dtype tensor.DType, invocations, m, n, k int) bool {
	return slices.ContainsFunc(d.info.FlexibleMatrices, func(s api.MatrixShape) bool {
		return components[s.Input] == dtype && s.Sum == api.ComponentFloat32 && int(s.Invocations) == invocations &&
			m%int(s.M) == 0 && n%int(s.N) == 0 && k%int(s.K) == 0
	})
}

// scalarTile returns the constants of attend.comp, if a tile of any size fits in shared memory.
func (d *Device) scalarTile(a attention) (queries, keys, quads int, ok bool) {
	quads = ceilDiv(a.width, 32) * 8
	tiles := [][2]int{{64, 32}, {32, 32}, {16, 64}, {16, 32}, {16, 16}}
	if quads == 8 {
		tiles[0][1] = 16 // which leaves room for a third work group
	}
	if d.info.Kind == api.Software {
		tiles = tiles[len(tiles)-1:] // which is the quickest to build
	}
	for _, t := range tiles {
		queries, keys = t[0], t[1]
		cells := (queries+keys)*(quads+1) + queries*(keys/4+4)
		busy := len(tiles) == 1 || queries == 16 || a.queries > queries/2 && a.tiles(queries) >= 2*d.matrix.processors
		if busy && packetBytes*cells <= int(d.info.Limits.SharedMemory) && quads <= 64 {
			return queries, keys, quads, true
		}
	}
	return 0, 0, 0, false
}

// launchAttention starts a launch with the arguments and constants of attention.glsl.
func (d *Device) launchAttention(a attention) *launch {
	l := d.newLaunch()
	for _, o := range [...]*backend.Operand{&a.Q, &a.K, &a.V, &a.Out, &a.Mask} {
		if o == &a.Out {
			l.args = l.args.Uint64(l.writes(o))
		} else {
			l.args = l.args.Uint64(l.reads(o))
		}
		var strides [4]int
		copy(strides[:], o.Strides)
		l.extra(strides[0], strides[1])
		l.extra(strides[2], strides[3])
	}
	members := a.heads / a.V.Sizes[1]
	l.extra(members, int(multiplier(members)))
	l.extra(a.queries, a.keys)
	l.extra(a.Q.Sizes[3], a.V.Sizes[3])
	l.args = l.args.Float32(float32(a.Scale)).Uint32(uint32(flag(a.Causal)))
	general := a.tiles(1)*a.width <= d.small
	l.specialize(int(a.V.DType), int(a.Out.DType), int(a.Mask.DType), flag(!general && a.whole()))
	return l
}

// attendTiles dispatches a shader whose work groups each take a tile of queries. That is its first own constant.
func (d *Device) attendTiles(a attention, module string, constants ...int) error {
	queries := constants[0]
	scores := a.batch * a.heads * queries * a.keys // for each tile along the queries
	most := min(4*d.maxItems, d.maxMadds/(2*a.width))
	step, tiles := min(max(most/scores, 1), maxGroups), ceilDiv(a.queries, queries)
	for first := 0; first < tiles; first += step {
		n := min(step, tiles-first)
		l := d.launchAttention(a)
		l.group, l.args = attentionGroup, l.args.Uint32(uint32(first+n-1))
		l.job.Cost = int64(n * scores * 2 * a.width / maddsPerCost)
		l.specialize(constants...)
		if err := l.run(module, [3]uint32{uint32(n), uint32(a.heads), uint32(a.batch)}); err != nil {
			return err
		}
	}
	return nil
}

// attendEach runs a job with attend_one.comp. It cuts the keys into parts if there are too few queries to keep the
// device busy.
func (d *Device) attendEach(a attention) error {
	const fewKeys = 512 // enough to be worth a work group, and a second dispatch
	if ceilDiv(a.width, 4) > d.group/2 {
		return backend.ErrDeclined
	}
	parts := min(d.busy/2/d.group/a.tiles(1), a.keys/fewKeys)
	if parts <= 1 || a.queries > 1 {
		return d.attendSpans(a, a.keys, nil)
	}
	span := ceilDiv(ceilDiv(a.keys, parts), fewKeys) * fewKeys
	parts = ceilDiv(a.keys, span)
	sizes := []int{a.batch, a.heads, parts, a.V.Sizes[3]}
	memory, err := d.scratch(4 * (tensor.Numel(sizes) + tensor.Numel(sizes[:3])))
	if err != nil {
		return err
	}
	defer d.release(memory)
	results := backend.Operand{
		Block: memory, DType: tensor.Float32, Sizes: sizes, Strides: tensor.AppendStrides(nil, sizes),
	}
	logarithms := results
	logarithms.Offset, logarithms.Sizes = tensor.Numel(sizes), []int{a.batch, a.heads, 1, parts}
	logarithms.Strides = tensor.AppendStrides(nil, logarithms.Sizes)
	each := *a.Attention
	each.Out = results
	if err := d.attendSpans(newAttention(&each), span, &logarithms); err != nil {
		return err
	}
	none := backend.Operand{Sizes: []int{a.batch, a.heads, 1, 0}} // of no width, so that nothing is read
	return d.attendSpans(newAttention(&backend.Attention{
		Q: none, K: none, V: results, Out: a.Out, Mask: logarithms,
	}), parts, nil)
}

// attendSpans dispatches attend_one.comp, with that many keys for a work group. Parts also store logarithms.
func (d *Device) attendSpans(a attention, span int, logarithms *backend.Operand) error {
	l := d.launchAttention(a)
	l.args = l.args.Uint32(uint32(span))
	if logarithms != nil {
		l.args = l.args.Uint64(l.writes(logarithms))
	}
	team := max(ceilPow2(ceilDiv(a.width*a.V.DType.Size(), packetBytes)), 4)
	// An invocation has a word of shared memory for each key ahead, one for each sum, and less than one more.
	room := int(d.info.Limits.SharedMemory)/4/l.group - packetBytes/a.V.DType.Size() - 1
	ahead := min(d.matrix.keysAhead, floorPow2(room), ceilPow2(ceilDiv(span*team, l.group)))
	l.specialize(team, ahead, flag(logarithms != nil))
	return l.run("attend_one", [3]uint32{uint32(a.Out.Sizes[2]), uint32(a.heads), uint32(a.batch)})
}
