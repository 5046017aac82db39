// Package testdevice has backends for tests, which use the contract in ways that the real ones do not.
package testdevice

import (
	"bytes"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

var registered atomic.Int32

// Register adds a backend that has the one device d until the test ends, and returns its name.
func Register[D backend.Device](t testing.TB, d D) string {
	name := fmt.Sprint("test", registered.Add(1))
	t.Cleanup(backend.Register(name, func(index int) (D, error) {
		if index > 0 {
			return d, backend.ErrNoDevice
		}
		return d, nil
	}))
	return name
}

// Bare is a device with memory and copies alone. The CPU backend cannot address its blocks.
type Bare struct{}

type block struct{ host tensor.HostBlock }

func (b *block) Len() int { return len(b.host.Bytes) }

// Bytes returns the memory of a block of one of these devices.
func Bytes(b tensor.Block) []byte { return b.(*block).host.Bytes }

// Alloc implements [tensor.Memory]. New blocks are not zero.
func (Bare) Alloc(n int) (tensor.Block, error) {
	if n > 1<<30 {
		return nil, tensor.ErrOutOfMemory
	}
	return &block{tensor.HostBlock{Bytes: bytes.Repeat([]byte{0xcd}, n)}}, nil
}

// Free implements [tensor.Memory].
func (Bare) Free(b tensor.Block) { clear(Bytes(b)) }

// Upload implements [tensor.Memory].
func (Bare) Upload(dst tensor.Block, offset int, src []byte) error {
	copy(Bytes(dst)[offset:][:len(src)], src)
	return nil
}

// Download implements [tensor.Memory].
func (Bare) Download(dst []byte, src tensor.Block, offset int) error {
	copy(dst, Bytes(src)[offset:][:len(dst)])
	return nil
}

// Copy implements [tensor.Memory].
func (Bare) Copy(dst tensor.Block, dstOffset int, src tensor.Block, srcOffset, n int) error {
	copy(Bytes(dst)[dstOffset:][:n], Bytes(src)[srcOffset:][:n])
	return nil
}

// Synchronize implements [backend.Device].
func (Bare) Synchronize() error { return nil }

// OnCPU runs a job over the blocks of these devices with the CPU backend's kernels.
func OnCPU(job backend.Job) error {
	job = backend.Clone(job)
	read, written := job.Operands(nil, nil)
	for _, o := range append(read, written...) {
		if o.Block != nil {
			o.Block = &o.Block.(*block).host
		}
	}
	return backend.Run(new(cpu.Device), job)
}

// Full is a device that hands every primitive to a function, such as one that wraps [OnCPU].
type Full struct {
	Bare
	backend.Runner
}

// Async is a device that puts off all work until the host waits for it. Its only
// jobs are one add or one multiply of contiguous float32 operands.
type Async struct {
	mu    sync.Mutex
	queue []func() error
	// Jobs counts those that it took.
	Jobs atomic.Int64
}

func (d *Async) enqueue(work func() error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.queue = append(d.queue, work)
	return nil
}

// Synchronize implements [backend.Device].
func (d *Async) Synchronize() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	queue := d.queue
	d.queue = nil
	for _, work := range queue {
		if err := work(); err != nil {
			return err
		}
	}
	return nil
}

// Alloc implements [tensor.Memory].
func (*Async) Alloc(n int) (tensor.Block, error) { return Bare{}.Alloc(n) }

// Free implements [tensor.Memory].
func (d *Async) Free(b tensor.Block) {
	_ = d.enqueue(func() error { Bare{}.Free(b); return nil })
}

// Upload implements [tensor.Memory].
func (d *Async) Upload(dst tensor.Block, offset int, src []byte) error {
	src = slices.Clone(src)
	return d.enqueue(func() error { return Bare{}.Upload(dst, offset, src) })
}

// Download implements [tensor.Memory].
func (d *Async) Download(dst []byte, src tensor.Block, offset int) error {
	_ = d.enqueue(func() error { return Bare{}.Download(dst, src, offset) })
	return d.Synchronize()
}

// Copy implements [tensor.Memory].
func (d *Async) Copy(dst tensor.Block, dstOffset int, src tensor.Block, srcOffset, n int) error {
	return d.enqueue(func() error { return Bare{}.Copy(dst, dstOffset, src, srcOffset, n) })
}

// Pointwise implements [backend.Pointwiser].
func (d *Async) Pointwise(job *backend.Pointwise) error {
	code := job.Program.Code
	if len(code) != 3 || code[0].Op != expr.Load || code[1].Op != expr.Load ||
		code[2].Op != expr.Add && code[2].Op != expr.Mul {
		return backend.ErrDeclined
	}
	for _, o := range slices.Concat(job.In, job.Out) {
		if o.DType != tensor.Float32 || !o.IsContiguous() {
			return backend.ErrDeclined
		}
	}
	d.Jobs.Add(1)
	job = backend.Clone(job)
	return d.enqueue(func() error { return job.Interpret(Bytes) })
}
