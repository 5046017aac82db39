package graph

import (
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
	evaluator
	used []*constant
}

// bind replaces the fixed buffers of steps with real blocks, packed where the device packs. Jobs run through calls.
// It returns the constants that those blocks belong to, which the caller must release.
func (st *store) bind(ctx context.Context, calls *dispatch.Context, steps []*step) ([]*constant, error) {
	st.mu.Lock()
	defer st.mu.Unlock()
	b := binder{evaluator: evaluator{store: st, calls: calls}}
	defer b.close()
	// New weights of products go last, once the other uses have settled which originals must stay.
	products, err := b.bindAllButNewWeights(ctx, steps)
	if err == nil {
		err = b.bindNewWeights(ctx, products)
	}
	if err != nil {
		st.release(b.used...)
		return nil, err
	}
	return b.used, nil
}

// bindAllButNewWeights returns the products and convolutions whose weights it has left unbound.
func (b *binder) bindAllButNewWeights(ctx context.Context, steps []*step) (products []backend.Job, err error) {
	for _, s := range steps {
		for _, o := range s.read {
			switch {
			case bufferOf(o).kind != fixed:
			case o != weightOf(s.job):
				_, err = b.plain(ctx, o)
			case !b.bindStored(s.job):
				products = append(products, s.job)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return products, nil
}

// bindStored binds the weight of job to the form that an earlier plan gave it, and reports whether there was one.
func (b *binder) bindStored(job backend.Job) bool {
	o, packs := weightOf(job), b.canPack(job)
	id := bufferOf(o).id
	if packs {
		id = packID(job)
	}
	c := b.constants[id]
	if c == nil || c.block == nil {
		return false
	}
	b.use(c)
	o.Block, o.Packed = c.block, packs
	return true
}

// bindNewWeights packs the weights of products, and drops each original after its last use.
func (b *binder) bindNewWeights(ctx context.Context, products []backend.Job) error {
	waiting := map[*weight]int{}
	for _, job := range products {
		for w := range bufferOf(weightOf(job)).weights {
			waiting[w]++
		}
	}
	found := map[*weight][]relic{}
	for _, job := range products {
		if err := ctx.Err(); err != nil {
			return err
		}
		o := weightOf(job)
		source := bufferOf(o)
		relics := newRelicsIn(o)
		// If this is the weight's only relic, and all of it, then it is sure to be dropped below.
		only := waiting[source.weight] == 1 && len(found[source.weight]) == 0
		c, err := b.packed(ctx, job, only && isAllOfSpareWeight(o))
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
	if c.users++; c.users == 1 {
		b.constants[c.id] = c
	}
	b.used = append(b.used, c)
}

// plain binds an operand to its buffer's contents as they are. It returns their constant, or nil for a weight.
func (b *binder) plain(ctx context.Context, o *backend.Operand) (*constant, error) {
	source := bufferOf(o)
	if w := source.weight; w != nil {
		w.needed = true
		err := b.restore(w)
		o.Block = blockOf(w.whole)
		return nil, err
	}
	c := b.constants[source.id]
	if c == nil {
		defer b.discard(source) // later recipes find the constant
		if _, err := b.contents(ctx, source); err != nil {
			return nil, err
		}
		pin, err := b.made[source].contents.Pin()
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
func (b *binder) packed(ctx context.Context, job backend.Job, last bool) (*constant, error) {
	o := weightOf(job)
	if !b.canPack(job) {
		return b.plain(ctx, o)
	}
	id := packID(job)
	c := b.constants[id]
	if c == nil {
		c = &constant{id: id, job: backend.Clone(job)}
		if err := b.pack(ctx, c, last); err != nil {
			return nil, err
		}
	}
	if b.use(c); c.block == nil {
		return b.plain(ctx, o)
	}
	o.Block, o.Packed = c.block, true
	return c, nil
}

// pack sets the block of c, and takes those of its job away.
func (b *binder) pack(ctx context.Context, c *constant, last bool) error {
	o := weightOf(c.job)
	defer b.discardIfSpent(bufferOf(o))
	block, err := b.contents(ctx, bufferOf(o))
	if err != nil {
		return err
	}
	for _, other := range allOperands(c.job) {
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
