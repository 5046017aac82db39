package tensor

import (
	"bytes"
	"fmt"
	"unsafe"
)

// FromBytes returns a row-major tensor that holds a copy of data, read as little-endian elements.
func (p *Pool) FromBytes(dtype DType, data []byte, sizes []int) (*Tensor, error) {
	f, err := formOf(dtype, sizes, nil, true)
	if err != nil {
		return nil, err
	}
	if n := f.numel * dtype.Size(); n != len(data) {
		return nil, fmt.Errorf("%w: %v%v takes %d bytes, not %d", ErrShape, dtype, f.sizes, n, len(data))
	}
	if dtype == Bool {
		data = zeroOrOne(data)
	}
	t, err := p.Empty(dtype, sizes, nil)
	if err != nil {
		return nil, err
	}
	if err := t.WriteStorage(data, 0); err != nil {
		t.Release()
		return nil, err
	}
	return t, nil
}

// zeroOrOne returns bools in which every true is 1, as kernels take for granted: data itself if it can, or else a copy.
func zeroOrOne(data []byte) []byte {
	if bytes.Count(data, []byte{0})+bytes.Count(data, []byte{1}) == len(data) {
		return data
	}
	bools := make([]byte, len(data))
	for i, b := range data {
		bools[i] = min(b, 1)
	}
	return bools
}

// WriteStorage copies src into t's storage at an offset in bytes, whatever t's layout.
func (t *Tensor) WriteStorage(src []byte, offset int) error {
	return t.access(offset, len(src), func(b Block) error { return t.storage.pool.memory.Upload(b, offset, src) })
}

// ReadStorage fills dst from t's storage at an offset in bytes, whatever t's layout. It waits for the device.
func (t *Tensor) ReadStorage(dst []byte, offset int) error {
	return t.access(offset, len(dst), func(b Block) error { return t.storage.pool.memory.Download(dst, b, offset) })
}

func (t *Tensor) access(offset, n int, transfer func(Block) error) error {
	pin, err := t.Pin()
	if err != nil {
		return err
	}
	defer pin.Unpin()
	if offset < 0 || n > t.storage.size-offset {
		return fmt.Errorf("%w: %d bytes at %d are outside a storage of %d", ErrShape, n, offset, t.storage.size)
	}
	if n == 0 {
		return nil
	}
	return transfer(pin.Block())
}

// Mirror returns a tensor of this pool with the dtype, sizes, strides and elements of t, which may be on any device.
func (p *Pool) Mirror(t *Tensor) (*Tensor, error) {
	if !t.Live() {
		return nil, t.dead()
	}
	sizes, strides, offset := t.Layout()
	m, err := p.Empty(t.DType(), sizes, strides)
	if err != nil {
		return nil, err
	}
	if err := CopyStorage(m, 0, t, offset*t.DType().Size(), m.storage.size); err != nil {
		m.Release()
		return nil, err
	}
	return m, nil
}

// CopyStorage copies n bytes between the storages of two tensors on any devices. The ranges must not overlap.
func CopyStorage(dst *Tensor, dstOffset int, src *Tensor, srcOffset, n int) error {
	if n == 0 {
		return nil
	}
	return dst.access(dstOffset, n, func(to Block) error {
		return src.access(srcOffset, n, func(from Block) error {
			writer, reader := dst.storage.pool, src.storage.pool
			if writer == reader {
				return writer.memory.Copy(to, dstOffset, from, srcOffset, n)
			}
			if host, ok := reader.hostBytes(from); ok {
				return writer.memory.Upload(to, dstOffset, host[srcOffset:][:n])
			}
			if host, ok := writer.hostBytes(to); ok {
				return reader.memory.Download(host[dstOffset:][:n], from, srcOffset)
			}
			next := dstOffset
			return reader.download(from, srcOffset, n, func(part []byte) error {
				next += len(part)
				return writer.memory.Upload(to, next-len(part), part)
			})
		})
	})
}

// hostBytes returns the memory of one of p's blocks, if Go code may use it at once.
func (p *Pool) hostBytes(b Block) ([]byte, bool) {
	if host, ok := b.(*HostBlock); ok && p.device == CPU {
		return host.Bytes, true
	}
	return nil, false
}

// maxStaging bounds the host memory that passing on the contents of a device takes.
const maxStaging = 16 << 20

// download hands n bytes of a block to use, a part at a time.
func (p *Pool) download(b Block, offset, n int, use func(part []byte) error) error {
	staging := make([]byte, min(n, maxStaging))
	for done := 0; done < n; done += len(staging) {
		staging = staging[:min(len(staging), n-done)]
		if err := p.memory.Download(staging, b, offset+done); err != nil {
			return err
		}
		if err := use(staging); err != nil {
			return err
		}
	}
	return nil
}

// At returns the element that lies offset elements after the first. It waits for the device.
func (t *Tensor) At(offset int) (Scalar, error) {
	if !t.Live() {
		return Scalar{}, t.dead()
	}
	data := make([]byte, t.DType().Size())
	if err := t.ReadStorage(data, (t.offset+offset)*len(data)); err != nil {
		return Scalar{}, err
	}
	return t.DType().Load(data, 0), nil
}

// Borrow lends the elements of a contiguous tensor in host memory to f, without a copy.
// The slice is valid only until f returns.
func Borrow[T Element](t *Tensor, f func([]T)) error {
	pin, err := t.Pin()
	if err != nil {
		return err
	}
	defer pin.Unpin()
	host, ok := pin.Block().(*HostBlock)
	switch {
	case !ok:
		return fmt.Errorf("%w: the memory of %v cannot be addressed from Go", ErrDevice, t.Device())
	case t.DType() != DTypeOf[T]():
		return fmt.Errorf("%w: the tensor holds %v, not %v", ErrDType, t.DType(), DTypeOf[T]())
	case !t.IsContiguous():
		return fmt.Errorf("%w: the tensor is not contiguous", ErrShape)
	case t.Numel() == 0:
		f(nil)
	default:
		f(unsafe.Slice((*T)(unsafe.Pointer(&host.Bytes[t.offset*t.DType().Size()])), t.Numel()))
	}
	return nil
}

// BytesOf returns the memory of values, without a copy.
func BytesOf[T Element](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*DTypeOf[T]().Size())
}
