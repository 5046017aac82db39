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
	p := matMulProduct(job, &job.A, &job.B)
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
	return p
}
