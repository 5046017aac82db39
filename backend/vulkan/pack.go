package vulkan

import (
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

// inPackets reports whether an operand can be read in whole packets that lie along a dimension.
func inPackets(o *backend.Operand, along int) bool {
	pack := packetBytes / o.DType.Size()
	for dim, stride := range o.Strides {
		if dim != along && o.Sizes[dim] > 1 && stride%pack != 0 {
			return false
		}
	}
	return o.Strides[along] == 1 && o.Offset%pack == 0
}

// worthCopying reports whether a product gains more from whole packets of an operand than a copy of it costs, if each
// element takes part in that many multiplications.
func (d *Device) worthCopying(o *backend.Operand, uses int) bool {
	n := tensor.Numel(o.Sizes)
	return o.DType.Wide() == tensor.Float32 && uses >= 128*o.DType.Size() && n >= d.matrix.fewToCopy/uses &&
		n <= tensor.Span(o.Sizes, o.Strides)
}

// laidOut returns an operand with the given dimensions fastest, in that order, and the rest in row-major order. Those
// of the first run lie end to end, and each such run starts a packet. It also returns the bytes that this takes.
func laidOut(o backend.Operand, run int, order ...int) (_ backend.Operand, bytes int) {
	order = slices.Clone(order)
	for dim := range slices.Backward(o.Sizes) {
		if !slices.Contains(order, dim) {
			order = append(order, dim)
		}
	}
	o.Packed, o.Offset, o.Strides = false, 0, make([]int, len(o.Sizes))
	n, pack := 1, packetBytes/o.DType.Size()
	for i, dim := range order {
		o.Strides[dim] = n
		if n *= o.Sizes[dim]; i == run-1 {
			n = ceilDiv(n, pack) * pack
		}
	}
	return o, n * o.DType.Size()
}

// runOf returns how many dimensions of an order make up the lines that packets lie along: the first, or all of a
// convolution's depth.
func runOf(order []int) int {
	if slices.Equal(order, depthOrder) {
		return len(order)
	}
	return 1
}

// relay points an operand at a copy in scratch memory, which is laid out in an order and which the caller releases.
func (d *Device) relay(o *backend.Operand, order ...int) (*block, error) {
	copied, bytes := laidOut(*o, runOf(order), order...)
	memory, err := d.scratch(bytes)
	if err != nil {
		return nil, err
	}
	copied.Block = memory
	if err := d.copyOperand(&copied, o); err != nil {
		d.release(memory)
		return nil, err
	}
	*o = copied
	return memory, nil
}

// copyOperand copies between operands of any layouts.
func (d *Device) copyOperand(dst, src *backend.Operand) error {
	p := product{space: newSpace(dst.Sizes)}
	defer p.free()
	p.add(dst, true)
	p.add(src, false)
	p.deal(1, 0, len(dst.Sizes))
	p.follow(1, &p.views[0])
	for _, dim := range p.axes[1] {
		p.join(0, dim)
	}
	p.atLeast(0, 0)
	p.axes[1] = p.axes[1][:0]
	bits := integers[dst.DType.Size()]
	return d.pointwise(p.space, expr.Copy(bits, bits), nil)
}

// weightOrder returns the best order for the weights of a convolution.
func weightOrder(job *backend.Conv) []int {
	if isDirect(job) {
		return append([]int{0}, depthOrder...)
	}
	return depthOrder
}

// packedWeight returns the weights of a convolution as they lie in a block from Pack.
func packedWeight(job *backend.Conv) backend.Operand {
	order := weightOrder(job)
	weight, _ := laidOut(job.Weight, runOf(order), order...)
	return weight
}

// packedMatrix returns the B of a matrix product as it lies in a block from Pack: one matrix, column by column.
func packedMatrix(b backend.Operand) backend.Operand {
	rows := len(b.Sizes) - 2
	b, _ = laidOut(b, 1, rows, rows+1)
	clear(b.Strides[:rows])
	return b
}

// weightsOf returns the operand of a job that Pack takes, if it has one, and the same as it lies when packed.
func weightsOf(job backend.Job) (plain *backend.Operand, packed backend.Operand) {
	switch job := job.(type) {
	case *backend.Conv:
		return &job.Weight, packedWeight(job)
	case *backend.MatMul:
		b, rows := job.B, len(job.B.Sizes)-2
		if tensor.Span(b.Sizes[:rows], b.Strides) == 1 {
			b.Sizes, b.Strides = b.Sizes[rows:], b.Strides[rows:]
			return &b, packedMatrix(b)
		}
	}
	return nil, packed
}

// Pack implements [backend.Packer]. It lays weights out in whole packets along the depth, and declines those that
// already have whole packets and an even depth.
func (d *Device) Pack(job backend.Job) (tensor.Block, error) {
	plain, packed := weightsOf(job)
	if plain == nil || plain.DType.Wide() != tensor.Float32 ||
		!d.takes(plain.DType, tensor.Numel(plain.Sizes), new(backend.Epilogue)) {
		return nil, backend.ErrDeclined
	}
	if conv, ok := job.(*backend.Conv); ok && slices.Equal(plain.Strides, packed.Strides) && plain.Offset == 0 ||
		ok && !addressable(conv) || !ok && (inPackets(plain, 0) || inPackets(plain, 1)) {
		return nil, backend.ErrDeclined
	}
	bytes := tensor.Span(packed.Sizes, packed.Strides) * packed.DType.Size()
	memory, err := d.Alloc(ceilDiv(bytes, packetBytes) * packetBytes)
	if err != nil {
		return nil, err
	}
	packed.Block = memory
	if err := d.copyOperand(&packed, plain); err != nil {
		d.Free(memory)
		return nil, err
	}
	return memory, nil
}

// Unpack implements [backend.Unpacker].
func (d *Device) Unpack(job backend.Job, memory tensor.Block) error {
	plain, packed := weightsOf(job)
	packed.Block = memory
	return d.copyOperand(plain, &packed)
}
