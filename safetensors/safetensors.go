// Package safetensors reads and writes named tensors in the safetensors format.
//
// A file is the length of a header in 8 bytes, that header in JSON, and each tensor's elements in row-major order.
package safetensors

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/aten/aten"
	"github.com/aten/aten/internal/wholefile"
	"github.com/aten/aten/tensor"
)

// ErrFormat is wrapped by the error of reading anything but a well-formed file.
var ErrFormat = errors.New("not a valid safetensors file")

const (
	prefixSize  = 8
	maxHeader   = 100_000_000 // the format's own limit
	metadataKey = "__metadata__"
)

var dtypeNames = [...]string{
	aten.Bool: "BOOL", aten.Uint8: "U8", aten.Int8: "I8", aten.Int16: "I16", aten.Int32: "I32", aten.Int64: "I64",
	aten.Float16: "F16", aten.BFloat16: "BF16", aten.Float32: "F32", aten.Float64: "F64",
}

// An entry is the header's description of one tensor.
type entry struct {
	DType   string   `json:"dtype"`
	Shape   []int    `json:"shape"`
	Offsets [2]int64 `json:"data_offsets"` // from the end of the header

	name  string
	dtype aten.DType
}

// ReadFile is like [Read], for the file at path.
func ReadFile(path string) (map[string]*aten.Tensor, error) {
	return wholefile.Read(path, Read)
}

// Read returns the tensors in the first size bytes of r, on the CPU. The caller should release them.
func Read(r io.ReaderAt, size int64) (map[string]*aten.Tensor, error) {
	entries, data, err := readHeader(r, size)
	if err != nil {
		return nil, err
	}
	pool, err := aten.Pool("cpu")
	if err != nil {
		return nil, err
	}
	tensors := make(map[string]*aten.Tensor, len(entries))
	for _, e := range entries {
		if tensors[e.name], err = pool.Read(data, e.dtype, e.Shape); err != nil {
			for _, t := range tensors {
				t.Release()
			}
			return nil, fmt.Errorf("reading %q: %w", e.name, err)
		}
	}
	return tensors, nil
}

// readHeader returns the entries in the order of their data, and that data, which they fill exactly.
func readHeader(r io.ReaderAt, size int64) ([]entry, io.Reader, error) {
	if size < prefixSize {
		return nil, nil, fmt.Errorf("%w: it has only %d bytes", ErrFormat, size)
	}
	file := io.NewSectionReader(r, 0, size)
	var length uint64
	if err := binary.Read(file, binary.LittleEndian, &length); err != nil {
		return nil, nil, err
	}
	if length > uint64(min(size-prefixSize, maxHeader)) {
		return nil, nil, fmt.Errorf("%w: it starts with %d as the length of its header, and has %d bytes",
			ErrFormat, length, size)
	}
	var header map[string]json.RawMessage
	text := make([]byte, length)
	if _, err := io.ReadFull(file, text); err != nil {
		return nil, nil, err
	}
	if err := json.Unmarshal(text, &header); err != nil {
		return nil, nil, fmt.Errorf("%w: header: %w", ErrFormat, err)
	}
	delete(header, metadataKey)
	var entries []entry
	for _, name := range slices.Sorted(maps.Keys(header)) {
		e, err := parseEntry(name, header[name])
		if err != nil {
			return nil, nil, fmt.Errorf("%w: tensor %q: %w", ErrFormat, name, err)
		}
		entries = append(entries, e)
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return slices.Compare(a.Offsets[:], b.Offsets[:]) })
	end := int64(0)
	for _, e := range entries {
		if e.Offsets[0] != end {
			return nil, nil, fmt.Errorf("%w: tensor %q starts at %d, not %d", ErrFormat, e.name, e.Offsets[0], end)
		}
		end = e.Offsets[1]
	}
	if have := size - prefixSize - int64(length); end != have {
		return nil, nil, fmt.Errorf("%w: its tensors take %d bytes, and it has %d for them", ErrFormat, end, have)
	}
	return entries, file, nil
}

func parseEntry(name string, text []byte) (entry, error) {
	e := entry{name: name}
	if err := json.Unmarshal(text, &e); err != nil {
		return e, err
	}
	if e.dtype = aten.DType(slices.Index(dtypeNames[1:], e.DType) + 1); e.dtype == 0 {
		return e, fmt.Errorf("%w: %q is not one of %v", aten.ErrDType, e.DType, dtypeNames[1:])
	}
	if err := tensor.CheckSizes(e.Shape); err != nil {
		return e, err
	}
	if n := e.size(); e.Offsets[1] < e.Offsets[0] || e.Offsets[1]-e.Offsets[0] != n {
		return e, fmt.Errorf("%v%v takes %d bytes, and its offsets are %v", e.dtype, e.Shape, n, e.Offsets)
	}
	return e, nil
}

func (e entry) size() int64 { return int64(tensor.Numel(e.Shape) * e.dtype.Size()) }

// WriteFile is like [Write], and replaces the file at path whole or not at all.
func WriteFile(path string, tensors map[string]*aten.Tensor) error {
	return wholefile.Write(path, func(w io.Writer) error { return Write(w, tensors) })
}

// Write writes tensors, which may have any strides and be on any device. The same tensors give the same bytes.
func Write(w io.Writer, tensors map[string]*aten.Tensor) error {
	// With the widest dtypes first, every element is aligned.
	names := slices.SortedFunc(maps.Keys(tensors), func(a, b string) int {
		return cmp.Or(tensors[b].DType().Size()-tensors[a].DType().Size(), cmp.Compare(a, b))
	})
	header, end := make(map[string]entry, len(names)), int64(0)
	for _, name := range names {
		t := tensors[name]
		if name == metadataKey {
			return fmt.Errorf("%w: the name %q is reserved", aten.ErrArgument, name)
		}
		if !t.Live() {
			return fmt.Errorf("%q: %w", name, aten.ErrReleased)
		}
		e := entry{DType: dtypeNames[t.DType()], Shape: append([]int{}, t.Sizes()...), dtype: t.DType()}
		e.Offsets = [2]int64{end, end + e.size()}
		header[name], end = e, e.Offsets[1]
	}
	text, err := json.Marshal(header)
	if err != nil {
		return err
	}
	text = append(text, bytes.Repeat([]byte{' '}, -len(text)&(prefixSize-1))...)
	if _, err := w.Write(append(binary.LittleEndian.AppendUint64(nil, uint64(len(text))), text...)); err != nil {
		return err
	}
	for _, name := range names {
		if err := writeElements(w, tensors[name]); err != nil {
			return fmt.Errorf("%q: %w", name, err)
		}
	}
	return nil
}

func writeElements(w io.Writer, t *aten.Tensor) error {
	var s aten.Scope
	defer s.Close()
	if t = s.Contiguous(t); s.Err() != nil {
		return s.Err()
	}
	_, err := t.WriteTo(w)
	return err
}
