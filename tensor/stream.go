package tensor

import (
	"fmt"
	"io"
)

// readChunk is how many bytes Read takes at a time: few enough to stay in the cache for a checksum or an upload.
const readChunk = 1 << 20

// Read is like [Pool.FromBytes], and takes the elements from r. In host memory it reads them in place.
func (p *Pool) Read(r io.Reader, dtype DType, sizes []int) (*Tensor, error) {
	t, err := p.Empty(dtype, sizes, nil)
	if err != nil {
		return nil, err
	}
	if err := t.access(0, t.storage.size, func(b Block) error { return t.fill(b, r) }); err != nil {
		t.Release()
		return nil, err
	}
	return t, nil
}

// fill reads the whole of t's storage, which is b, from r.
func (t *Tensor) fill(b Block, r io.Reader) error {
	size := t.storage.size
	host, inPlace := t.storage.pool.hostBytes(b)
	var chunk []byte
	if !inPlace {
		chunk = make([]byte, min(size, readChunk))
	}
	for at := 0; at < size; at += readChunk {
		if inPlace {
			chunk = host[at:]
		}
		chunk = chunk[:min(size-at, readChunk)]
		if _, err := io.ReadFull(r, chunk); err != nil {
			return err
		}
		if t.DType() == Bool {
			copy(chunk, zeroOrOne(chunk))
		}
		if !inPlace {
			if err := t.storage.pool.memory.Upload(b, at, chunk); err != nil {
				return err
			}
		}
	}
	return nil
}

// WriteTo writes the elements of a contiguous tensor on any device to w, little-endian. It makes no copy of the whole.
func (t *Tensor) WriteTo(w io.Writer) (written int64, err error) {
	if !t.IsContiguous() {
		return 0, fmt.Errorf("%w: the tensor is not contiguous", ErrShape)
	}
	offset, size := t.Offset()*t.DType().Size(), t.Numel()*t.DType().Size()
	if size == 0 {
		offset = 0 // an empty view may start anywhere
	}
	write := func(data []byte) error {
		n, err := w.Write(data)
		written += int64(n)
		return err
	}
	err = t.access(offset, size, func(b Block) error {
		if host, ok := t.storage.pool.hostBytes(b); ok {
			return write(host[offset:][:size])
		}
		return t.storage.pool.download(b, offset, size, write)
	})
	return written, err
}
