package vulkan

import (
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/tensor"
)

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

// worthPacking reports whether the device will take a job, and would read its weights faster if they were packed.
func (d *Device) worthPacking(job backend.Job, plain, packed *backend.Operand) bool {
	if plain.DType.Wide() != tensor.Float32 || !d.takes(plain.DType, tensor.Numel(plain.Sizes), new(backend.Epilogue)) {
		return false
	}
	if conv, ok := job.(*backend.Conv); ok {
		return addressable(conv) && (plain.Offset != 0 || !slices.Equal(plain.Strides, packed.Strides))
	}
	return !inPackets(plain, 0) && !inPackets(plain, 1)
}

// Pack implements [backend.Packer]. It lays weights out in whole packets along the depth, and declines those that
// already have whole packets and an even depth.
func (d *Device) Pack(job backend.Job) (tensor.Block, error) {
	plain, packed := weightsOf(job)
	if plain == nil || !d.worthPacking(job, plain, &packed) {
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
