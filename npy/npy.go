// Package npy reads and writes NumPy's .npy files, and reads its .npz archives.
//
// It reads either byte order, C and Fortran order, and every dtype that tensors have but bfloat16, which NumPy lacks.
// It widens uint16 to int32 and uint32 to int64. Other arrays give [aten.ErrDType], and nothing is ever unpickled.
package npy

import (
	"errors"
	"fmt"
	"io"
	"math/bits"
	"slices"

	"github.com/aten/aten"
	"github.com/aten/aten/internal/wholefile"
	"github.com/aten/aten/tensor"
)

// ErrFormat is wrapped by the error of reading anything but a well-formed file.
var ErrFormat = errors.New("not a valid NumPy file")

// ReadFile is like [Read], for the file at path.
func ReadFile(path string) (*aten.Tensor, error) {
	return wholefile.Read(path, func(r io.ReaderAt, size int64) (*aten.Tensor, error) {
		return Read(io.NewSectionReader(r, 0, size), size)
	})
}

// Read returns the next array of r as a CPU tensor, which the caller should release. It reads nothing beyond that
// array, and refuses one of more than limit bytes before it allocates. Fortran order gives column-major strides.
func Read(r io.Reader, limit int64) (*aten.Tensor, error) {
	t, err := read(&io.LimitedReader{R: r, N: limit})
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, fmt.Errorf("%w: %w", ErrFormat, io.ErrUnexpectedEOF)
	}
	return t, err
}

func read(r *io.LimitedReader) (*aten.Tensor, error) {
	h, err := readHeader(r)
	if err != nil {
		return nil, err
	}
	if n := int64(tensor.Numel(h.sizes) * h.dtype.Size()); n > r.N {
		return nil, fmt.Errorf("%w: %v%v takes %d bytes, and %d are left", ErrFormat, h.dtype, h.sizes, n, r.N)
	}
	pool, err := aten.Pool("cpu")
	if err != nil {
		return nil, err
	}
	order := make([]int, len(h.sizes))
	for d := range order {
		order[d] = d
	}
	if h.fortran {
		slices.Reverse(h.sizes)
		slices.Reverse(order)
	}
	var s aten.Scope
	defer s.Close()
	t := s.Adopt(pool.Read(r, h.dtype, h.sizes))
	if h.bigEndian {
		swapBytes(&s, t)
	}
	if h.widened != 0 {
		t = s.BitwiseAndScalar(s.ToDType(t, h.widened), int64(1)<<(8*h.dtype.Size())-1)
	}
	return s.Keep(s.Permute(t, order)), s.Err()
}

// swapBytes reverses the bytes of each element of the contiguous t.
func swapBytes(s *aten.Scope, t *aten.Tensor) {
	switch t.DType().Size() {
	case 2:
		borrowAs(s, t, func(words []int16) {
			for i, w := range words {
				words[i] = int16(bits.ReverseBytes16(uint16(w)))
			}
		})
	case 4:
		borrowAs(s, t, func(words []int32) {
			for i, w := range words {
				words[i] = int32(bits.ReverseBytes32(uint32(w)))
			}
		})
	case 8:
		borrowAs(s, t, func(words []int64) {
			for i, w := range words {
				words[i] = int64(bits.ReverseBytes64(uint64(w)))
			}
		})
	}
}

// borrowAs lends the memory of a contiguous CPU tensor to use, as elements of any type.
func borrowAs[T tensor.Element](s *aten.Scope, t *aten.Tensor, use func([]T)) {
	if s.Err() != nil || t.Numel() == 0 {
		return
	}
	flat := s.AsStrided(t, []int{t.Numel()}, []int{1})
	if err := tensor.Borrow(s.ViewDType(flat, tensor.DTypeOf[T]()), use); err != nil {
		s.Fail(err)
	}
}

// WriteFile is like [Write], and replaces the file at path whole or not at all.
func WriteFile(path string, t *aten.Tensor) error {
	return wholefile.Write(path, func(w io.Writer) error { return Write(w, t) })
}

// Write writes t, which may have any strides and be on any device, as a little-endian array in C order.
func Write(w io.Writer, t *aten.Tensor) error {
	var s aten.Scope
	defer s.Close()
	if t = s.Contiguous(t); s.Err() != nil {
		return s.Err()
	}
	start, err := formatHeader(t.DType(), t.Sizes())
	if err != nil {
		return err
	}
	if _, err = w.Write(start); err != nil {
		return err
	}
	_, err = t.WriteTo(w)
	return err
}
