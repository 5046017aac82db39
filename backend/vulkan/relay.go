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
