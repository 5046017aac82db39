// Package toy is the least that a backend can be: memory and copies. Importing it adds the
// device "toy", on which every operator runs, through the CPU fallback.
package toy

import (
	"fmt"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/tensor"
)

func init() { backend.Register("toy", Open) }

// maxBuffer is the largest allocation that the device can make.
const maxBuffer = 1 << 30

// Device stands for an accelerator with memory of its own.
type Device struct{}

// A buffer is a range of that memory. A real backend would keep its driver's handle here.
// Nothing outside this module can reach the bytes, the CPU backend included.
type buffer struct{ bytes []byte }

func (b *buffer) Len() int { return len(b.bytes) }

// Bytes is how the device's own kernels reach a block.
func Bytes(b tensor.Block) []byte { return b.(*buffer).bytes }

// Open opens the device with an index. There is one.
func Open(index int) (*Device, error) {
	if index != 0 {
		return nil, backend.ErrNoDevice
	}
	return &Device{}, nil
}

// Describe says what "aten devices" prints.
func (*Device) Describe() (name string, features []string) { return "an example accelerator", nil }

// Alloc returns n bytes. The caller keeps blocks for reuse, so this may be slow.
func (*Device) Alloc(n int) (tensor.Block, error) {
	if n > maxBuffer {
		return nil, fmt.Errorf("%w: %d bytes, and a buffer holds at most %d", tensor.ErrOutOfMemory, n, maxBuffer)
	}
	return &buffer{make([]byte, n)}, nil
}

// Free leaves a block to the garbage collector.
func (*Device) Free(tensor.Block) {}

// Upload copies from the host to the device.
func (*Device) Upload(dst tensor.Block, offset int, src []byte) error {
	copy(Bytes(dst)[offset:], src)
	return nil
}

// Download copies from the device to the host.
func (*Device) Download(dst []byte, src tensor.Block, offset int) error {
	copy(dst, Bytes(src)[offset:])
	return nil
}

// Copy copies within the device.
func (*Device) Copy(dst tensor.Block, dstOffset int, src tensor.Block, srcOffset, n int) error {
	copy(Bytes(dst)[dstOffset:][:n], Bytes(src)[srcOffset:])
	return nil
}

// Synchronize has nothing to wait for, since this device queues no work.
func (*Device) Synchronize() error { return nil }
