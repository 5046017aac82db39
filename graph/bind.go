package graph

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// A binder gives the fixed buffers of one plan their memory, from the store or by computing them.
type binder struct {
	*store
	calls *dispatch.Context // in which recipes run
	used  []*constant
	made  map[*buffer]*tensor.Tensor // what was computed on the way to the constant at hand
}

// bind replaces the fixed buffers of steps with real blocks, packed where the device
// packs. It returns the constants that those belong to, which the caller must release.
func (st *store) bind(ctx context.Context, calls *dispatch.Context, steps []*step) ([]*constant, error) {
	st.mu.Lock()
	defer st.mu.Unlock()
	b := binder{store: st, calls: calls, made: map[*buffer]*tensor.Tensor{}}
	if err := b.bindAll(ctx, steps); err != nil {
		st.release(b.used...)
		return nil, err
	}
	return b.used, nil
}

func (b *binder) bindAll(ctx context.Context, steps []*step) error {
	// The weights of products go last, once the other uses have settled which originals must stay.
	var products []*step
	waiting := map[*weight]int{}
	for _, s := range steps {
		for _, o := range s.read {
			switch {
			case bufferOf(o).kind != fixed:
			case o == weightOf(s.job):
				products = append(products, s)
				for w := range bufferOf(o).weights {
					waiting[w]++
				}
			default:
				if _, err := b.plain(o); err != nil || ctx.Err() != nil {
					return cmp.Or(err, ctx.Err())
				}
			}
		}
	}
	found := map[*weight][]relic{}
	for _, s := range products {
		o := weightOf(s.job)
		source := bufferOf(o)
		relics := newRelicsIn(o)
		// If this is the weight's only relic, and all of it, then it is sure to be dropped below.
		only := waiting[source.weight] == 1 && len(found[source.weight]) == 0
		c, err := b.packed(s.job, only && isAllOfSpareWeight(o))
		if err != nil {
			return err
		}
		for _, r := range relics {
			r.constant = c
			found[r.weight] = append(found[r.weight], r)
		}
		for w := range source.weights {
			if waiting[w]--; waiting[w] == 0 {
				b.drop(w, found[w])
			}
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

// canPack reports whether the device packs weights, and that of job is the same throughout its batch.
func (b *binder) canPack(job backend.Job) bool {
	_, packs := b.device.(backend.Packer)
	product, ok := job.(*backend.MatMul)
	return packs && (!ok || tensor.Span(product.B.Sizes[:len(product.B.Sizes)-2], product.B.Strides) == 1)
}

func (b *binder) use(c *constant) {
	c.users++
	b.constants[c.id], b.used = c, append(b.used, c)
}

// plain binds an operand to its buffer's contents as they are. It returns their constant, or nil for a weight.
func (b *binder) plain(o *backend.Operand) (*constant, error) {
	source := bufferOf(o)
	if w := source.weight; w != nil {
		w.needed = true
		err := b.restore(w)
		o.Block = blockOf(w.whole)
		return nil, err
	}
	c := b.constants[source.id]
	if c == nil {
		defer b.forget()
		if _, err := b.contents(source); err != nil {
			return nil, err
		}
		pin, err := b.made[source].Pin()
		if err != nil {
			return nil, err
		}
		c = &constant{id: source.id, block: pin.Block(), pin: pin}
		b.folded += c.block.Len()
	}
	b.use(c)
	o.Block = c.block
	return c, nil
}

// packed binds the weight of job to its packed form or, if the device declines that, to its contents.
// With last, the original is dropped afterwards, and so the device may use it up.
func (b *binder) packed(job backend.Job, last bool) (*constant, error) {
	o := weightOf(job)
	if !b.canPack(job) {
		return b.plain(o)
	}
	id := packID(job)
	c := b.constants[id]
	if c == nil {
		c = &constant{id: id, job: backend.Clone(job)}
		if err := b.pack(c, last); err != nil {
			return nil, err
		}
	}
	if b.use(c); c.block == nil {
		return b.plain(o)
	}
	o.Block, o.Packed = c.block, true
	return c, nil
}

// pack sets the block of c, and takes those of its job away.
func (b *binder) pack(c *constant, last bool) error {
	defer b.forget()
	o := weightOf(c.job)
	block, err := b.contents(bufferOf(o))
	if err != nil {
		return err
	}
	read, written := operandsOf(c.job)
	for _, other := range append(read, written...) {
		if _, batched := c.job.(*backend.MatMul); batched && other.Sizes != nil {
			rows := len(other.Sizes) - 2
			other.Sizes = append(slices.Repeat([]int{1}, rows), other.Sizes[rows:]...)
		}
		other.Block = nil
	}
	o.Block = block
	device := lower.Limited(b.device, b.calls)
	if consumer, ok := device.(backend.ConsumingPacker); ok && last {
		c.block, err = consumer.PackConsuming(c.job)
	} else {
		c.block, err = device.(backend.Packer).Pack(c.job)
	}
	if o.Block = nil; errors.Is(err, backend.ErrDeclined) {
		c.block, err = nil, nil
	}
	return err
}

// packID names the packed form of job's weight, leaving out all that it does not depend on.
func packID(job backend.Job) digest {
	o := weightOf(job)
	text := appendInts(append(make([]byte, 0, 128), bufferOf(o).id[:]...), int(o.DType), o.Offset)
	from := len(o.Sizes) - 2
	if conv, ok := job.(*backend.Conv); ok {
		from, text = 0, appendInts(text, conv.Groups)
		for d := range conv.Stride {
			text = appendInts(text, conv.Stride[d], conv.Padding[d], conv.Dilation[d])
		}
	}
	return sha256.Sum256(appendInts(appendInts(text, o.Sizes[from:]...), o.Strides[from:]...))
}

// contents returns a block that holds a fixed buffer, and stays until forget.
func (b *binder) contents(source *buffer) (tensor.Block, error) {
	if w := source.weight; w != nil {
		err := b.restore(w)
		return blockOf(w.whole), err
	}
	if t := b.made[source]; t != nil {
		return blockOf(t), nil
	}
	if c := b.constants[source.id]; c != nil {
		return c.block, nil
	}
	t, err := b.allocate(source)
	if err != nil {
		return nil, err
	}
	if source.data != nil {
		return blockOf(t), t.WriteStorage(source.data, 0)
	}
	for _, s := range source.recipe {
		if err := b.cook(s); err != nil {
			return nil, err
		}
	}
	return blockOf(t), nil
}

func (b *binder) allocate(source *buffer) (t *tensor.Tensor, err error) {
	if b.made[source] == nil {
		b.made[source], err = b.pool.Empty(tensor.Uint8, []int{source.size}, nil)
	}
	return b.made[source], err
}

// cook runs a step of a recipe.
func (b *binder) cook(s *step) (err error) {
	job := backend.Clone(s.job)
	read, written := operandsOf(job)
	for _, o := range slices.DeleteFunc(read, hasNoBlock) {
		if o.Block, err = b.contents(bufferOf(o)); err != nil {
			return err
		}
	}
	for _, o := range slices.DeleteFunc(written, hasNoBlock) {
		t, err := b.allocate(bufferOf(o))
		if err != nil {
			return err
		}
		o.Block = blockOf(t)
	}
	return s.node.blame(b.run(b.calls, s.op, job))
}

// forget releases what was computed, of which only what has been pinned stays.
func (b *binder) forget() {
	for _, t := range b.made {
		t.Release()
	}
	clear(b.made)
}
