package cpu

import (
	"github.com/aten/aten/backend/cpu/internal/hostmem"
	"github.com/aten/aten/backend/cpu/internal/pointwise"
	"github.com/aten/aten/tensor"
)

// Alloc implements [tensor.Memory]. Blocks start on a multiple of 64 bytes.
func (*Device) Alloc(n int) (tensor.Block, error) {
	bytes, err := hostmem.Alloc(n)
	if err != nil {
		return nil, err
	}
	return &tensor.HostBlock{Bytes: bytes}, nil
}

// Free implements [tensor.Memory].
func (*Device) Free(b tensor.Block) { hostmem.Free(hostmem.Bytes(b)) }

// Upload implements [tensor.Memory].
func (d *Device) Upload(dst tensor.Block, offset int, src []byte) error {
	pointwise.Copy(hostmem.Bytes(dst)[offset:][:len(src)], src, d.threads)
	return nil
}

// Download implements [tensor.Memory].
func (d *Device) Download(dst []byte, src tensor.Block, offset int) error {
	pointwise.Copy(dst, hostmem.Bytes(src)[offset:][:len(dst)], d.threads)
	return nil
}

// Copy implements [tensor.Memory].
func (d *Device) Copy(dst tensor.Block, dstOffset int, src tensor.Block, srcOffset, n int) error {
	pointwise.Copy(hostmem.Bytes(dst)[dstOffset:][:n], hostmem.Bytes(src)[srcOffset:][:n], d.threads)
	return nil
}
