package vulkan

import (
	"github.com/aten/aten/api"
	"github.com/aten/aten/backend"
	"github.com/aten/aten/tensor"
)

// A block is an allocation of the runtime.
type block struct{ api.Range }

func (b *block) Len() int { return int(b.Size) }

func rangeOf(b tensor.Block, offset, n int) api.Range {
	return b.(*block).Slice(int64(offset), int64(n))
}

// extentOf returns the bytes that an operand may touch. They start at its first element.
func extentOf(o *backend.Operand) api.Range {
	offset, n := o.Extent()
	return rangeOf(o.Block, offset, n)
}

// Alloc implements [tensor.Memory].
func (d *Device) Alloc(n int) (tensor.Block, error) {
	r, err := d.runtime.Alloc(int64(n))
	if err != nil {
		return nil, d.translate(err)
	}
	return &block{r}, nil
}

// Free implements [tensor.Memory].
func (d *Device) Free(b tensor.Block) { d.runtime.Free(b.(*block).Range) }

// Upload implements [tensor.Memory].
func (d *Device) Upload(dst tensor.Block, offset int, src []byte) error {
	return d.translate(d.runtime.Write(rangeOf(dst, offset, len(src)), src))
}

// Download implements [tensor.Memory].
func (d *Device) Download(dst []byte, src tensor.Block, offset int) error {
	return d.translate(d.runtime.Read(dst, rangeOf(src, offset, len(dst))))
}

// Copy implements [tensor.Memory].
func (d *Device) Copy(dst tensor.Block, dstOffset int, src tensor.Block, srcOffset, n int) error {
	return d.translate(d.runtime.Copy(rangeOf(dst, dstOffset, n), rangeOf(src, srcOffset, n)))
}

// scratch returns memory for a primitive's own use, which it releases once it has queued the jobs that use it.
func (d *Device) scratch(n int) (*block, error) {
	if b := d.kept.take(n); b != nil {
		return b, nil
	}
	b, err := d.Alloc(n)
	if err != nil {
		return nil, err
	}
	return b.(*block), nil
}

func (d *Device) release(b *block) {
	if d.kept != nil {
		d.kept.idle = append(d.kept.idle, b)
	} else {
		d.Free(b)
	}
}
