package vulkan

import (
	"slices"

	"github.com/aten/aten/backend"
)

// MatMul implements [backend.MatMuler].
func (d *Device) MatMul(job *backend.MatMul) error {
	if !d.takes(job.A.DType, job.A.Sizes[len(job.A.Sizes)-1], &job.Epilogue) {
		return backend.ErrDeclined
	}
	a, b := job.A, job.B
	if b.Packed {
		b = packedMatrix(b)
	}
	rows := len(a.Sizes) - 2
	for _, side := range [...]struct {
		*backend.Operand
		uses int // of each element
	}{{&a, b.Sizes[rows+1]}, {&b, a.Sizes[rows]}} {
		whole := inPackets(side.Operand, rows) || inPackets(side.Operand, rows+1)
		if !whole && d.worthCopying(side.Operand, side.uses) {
			order := []int{rows + 1, rows}
			if side.Strides[rows] < side.Strides[rows+1] {
				slices.Reverse(order)
			}
			memory, err := d.relay(side.Operand, order...)
			if err != nil {
				return err
			}
			defer d.release(memory)
		}
	}
	p := matMulProduct(job, &a, &b)
	defer p.free()
	return d.multiply(p)
}

// matMulProduct returns the product of a job, with a and b for its own. The dimensions are the batch's, the rows, the
// columns and the depth.
func matMulProduct(job *backend.MatMul, a, b *backend.Operand) *product {
	rows := len(a.Sizes) - 2
	sizes := append(slices.Clip(job.Out.Sizes), a.Sizes[rows+1])
	p := newProduct(sizes, a, b, &job.Out, &job.Epilogue, func(strides []int) []int { return strides })
	p.views[productA].strides = append(a.Strides[:rows:rows], a.Strides[rows], 0, a.Strides[rows+1])
	p.views[productB].strides = append(b.Strides[:rows:rows], 0, b.Strides[rows+1], b.Strides[rows])
	p.atLeast(columnAxis, rows+1)
	for dim := rows; dim >= 0; dim-- {
		if p.views[productB].strides[dim] == 0 {
			p.join(rowAxis, dim) // those that share B
		} else {
			p.join(batchAxis, dim)
		}
	}
	p.atLeast(rowAxis, rows)
	if p.count(columnAxis) <= maxVectorRows && p.count(rowAxis) > maxVectorRows {
		p.views[productA], p.views[productB] = p.views[productB], p.views[productA]
		p.axes[rowAxis], p.axes[columnAxis] = p.axes[columnAxis], p.axes[rowAxis]
	}
	return p
}
