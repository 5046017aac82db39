package cpu

import (
	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/matrix"
	"github.com/aten/aten/tensor"
)

// MatMul implements [backend.MatMuler].
func (d *Device) MatMul(job *backend.MatMul) error { matrix.MatMul(job, d.threads); return nil }

// Conv implements [backend.Convolver].
func (d *Device) Conv(job *backend.Conv) error { return matrix.Conv(job, d.threads) }

// Pool implements [backend.Pooler].
func (d *Device) Pool(job *backend.Pool) error { return matrix.Pool(job, d.threads) }

// Attention implements [backend.Attender].
func (d *Device) Attention(job *backend.Attention) error { return matrix.Attention(job, d.threads) }

// Pack implements [backend.Packer]. The layout is that of the instruction set in use.
func (d *Device) Pack(job backend.Job) (tensor.Block, error) { return matrix.Pack(job, d, d.threads) }

// PackConsuming implements [backend.ConsumingPacker].
func (d *Device) PackConsuming(job backend.Job) (tensor.Block, error) {
	return matrix.PackConsuming(job, d, d.threads)
}

// Unpack stores the weights that a block from [Device.Pack] holds in the operand of a job like the one it was made for.
func (d *Device) Unpack(job backend.Job, packed tensor.Block) error {
	matrix.Unpack(job, packed, d.threads)
	return nil
}
