package npy

import (
	"encoding/binary"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/aten/aten"
	"github.com/aten/aten/tensor"
)

const (
	magic     = "\x93NUMPY"
	maxHeader = 10_000 // NumPy's own limit
	alignment = 64     // of the elements in a file
)

// codes has NumPy's name for each dtype that it shares.
var codes = map[aten.DType]string{
	aten.Bool: "b1", aten.Uint8: "u1", aten.Int8: "i1", aten.Int16: "i2", aten.Int32: "i4", aten.Int64: "i8",
	aten.Float16: "f2", aten.Float32: "f4", aten.Float64: "f8",
}

// A header describes the array that follows it.
type header struct {
	dtype     aten.DType // as stored
	widened   aten.DType // for unsigned numbers that are stored in a signed dtype, the one that holds them
	bigEndian bool
	fortran   bool
	sizes     []int
}

// The header is a Python dict with these keys.
var (
	descrKey = regexp.MustCompile(`['"]descr['"]\s*:\s*(?:['"]([<>|=]?)([^'"]*)['"]|\[)`)
	orderKey = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	shapeKey = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([^)]*)\)`)
)

func readHeader(r io.Reader) (header, error) {
	var start [len(magic) + 2]byte
	if _, err := io.ReadFull(r, start[:]); err != nil {
		return header{}, err
	}
	major := start[len(magic)]
	if string(start[:len(magic)]) != magic || major < 1 || major > 3 {
		return header{}, fmt.Errorf("%w: it starts with %q", ErrFormat, start)
	}
	var field [4]byte // of which version 1 has two bytes
	if _, err := io.ReadFull(r, field[:2*min(major, 2)]); err != nil {
		return header{}, err
	}
	length := binary.LittleEndian.Uint32(field[:])
	if length > maxHeader {
		return header{}, fmt.Errorf("%w: its header has %d bytes, and the limit is %d", ErrFormat, length, maxHeader)
	}
	text := make([]byte, length)
	if _, err := io.ReadFull(r, text); err != nil {
		return header{}, err
	}
	return parseHeader(string(text))
}

func parseHeader(text string) (header, error) {
	descr := descrKey.FindStringSubmatch(text)
	order := orderKey.FindStringSubmatch(text)
	shape := shapeKey.FindStringSubmatch(text)
	if descr == nil || order == nil || shape == nil {
		return header{}, fmt.Errorf("%w: its header lacks descr, fortran_order or shape", ErrFormat)
	}
	h := header{bigEndian: descr[1] == ">", fortran: order[1] == "True"}
	if err := h.setDType(descr[2]); err != nil {
		return h, err
	}
	for word := range strings.FieldsSeq(strings.ReplaceAll(shape[1], ",", " ")) {
		size, err := strconv.Atoi(strings.TrimSuffix(word, "L")) // Python 2 wrote 3L
		if err != nil {
			return h, fmt.Errorf("%w: %.40q is not a size", ErrFormat, word)
		}
		h.sizes = append(h.sizes, size)
	}
	if err := tensor.CheckSizes(h.sizes); err != nil {
		return h, fmt.Errorf("%w: %w", ErrFormat, err)
	}
	return h, nil
}

func (h *header) setDType(code string) error {
	switch code {
	case "u2":
		code, h.widened = "i2", aten.Int32
	case "u4":
		code, h.widened = "i4", aten.Int64
	case "O":
		return fmt.Errorf("%w: the array holds pickled Python objects, which are never loaded", aten.ErrDType)
	case "":
		return fmt.Errorf("%w: the array holds records; save each field as an array", aten.ErrDType)
	}
	for dtype := range codes {
		if codes[dtype] == code {
			h.dtype = dtype
			return nil
		}
	}
	return fmt.Errorf("%w: no dtype matches NumPy's %.40q", aten.ErrDType, code)
}

// formatHeader returns all that comes before the elements of a little-endian array in C order.
func formatHeader(dtype aten.DType, sizes []int) ([]byte, error) {
	code, ok := codes[dtype]
	if !ok {
		return nil, fmt.Errorf("%w: NumPy has no %v; convert the tensor to float32", aten.ErrDType, dtype)
	}
	order := "<"
	if dtype.Size() == 1 {
		order = "|"
	}
	shape := strings.ReplaceAll(strings.Trim(fmt.Sprint(sizes), "[]"), " ", ", ")
	if len(sizes) == 1 {
		shape += ","
	}
	text := fmt.Sprintf("{'descr': '%s%s', 'fortran_order': False, 'shape': (%s), }", order, code, shape)
	const start, lengthSize = magic + "\x01\x00", 2
	text += strings.Repeat(" ", -(len(start)+lengthSize+len(text)+1)&(alignment-1)) + "\n"
	return append(binary.LittleEndian.AppendUint16([]byte(start), uint16(len(text))), text...), nil
}
