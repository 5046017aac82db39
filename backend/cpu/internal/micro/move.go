package micro

import (
	"math"
	"unsafe"

	half "github.com/x448/float16"

	"github.com/aten/aten/tensor"
)

// A Matrix is a strided view of memory.
type Matrix struct {
	Data     unsafe.Pointer
	DType    tensor.DType
	Row, Col int // strides
}

// From returns the part of m that starts at a row and a column.
func (m Matrix) From(row, col int) Matrix {
	m.Data = unsafe.Add(m.Data, row*m.Row+col*m.Col)
	return m
}

// Transposed returns m with its rows as columns.
func (m Matrix) Transposed() Matrix {
	m.Row, m.Col = m.Col, m.Row
	return m
}

// A move is a copy between matrices whose columns are adjacent. Its sizes are those of the source.
type move struct {
	dst, src       unsafe.Pointer
	dstRow, srcRow int
	rows, cols     int
	format         Format
}

// A thinning is a copy of 32-bit elements, from columns that lie a few elements apart to adjacent ones.
type thinning struct {
	dst, src       unsafe.Pointer
	dstRow, srcRow int
	rows, cols     int
	spanned        int // elements from the first column of the source to the last
	read, written  int // how far each step advances
	picks          [16]int32
}

// thin does a copy that is a thinning, if there is assembly for it, and reports whether it did.
func (k *Kernels) thin(dst, src Matrix, rows, cols int) bool {
	stride := src.Col / 4
	if k.Size != 4 || src.DType.Size() != 4 || dst.Col != 4 || stride < 2 || stride > 4 {
		return false
	}
	t := thinning{dst: dst.Data, src: src.Data, dstRow: dst.Row, srcRow: src.Row, rows: rows, cols: cols}
	for t.spanned = (cols-1)*stride + 1; t.read < k.Lanes; t.read, t.written = t.read+stride, t.written+1 {
		t.picks[t.written] = int32(t.read)
	}
	return k.thinInAssembly(&t)
}

// Copy widens the first rows and columns of src into dst, which has the kernels' type.
func (k *Kernels) Copy(dst, src Matrix, rows, cols int) {
	size := src.DType.Size()
	if src.Row == size && (src.Col != size || cols == 1) {
		dst, src, rows, cols = dst.Transposed(), src.Transposed(), cols, rows
	}
	m := move{dst.Data, src.Data, dst.Row, src.Row, rows, cols, FormatOf(src.DType)}
	switch wide := size == k.Size; {
	case src.Col != size:
		if k.thin(dst, src, rows, cols) {
			return
		}
	case !wide && (cols < k.Lanes || !src.DType.IsHalf()):
	case dst.Col == k.Size:
		if dst.Row == cols*k.Size && src.Row == cols*size {
			m.rows, m.cols = 1, rows*cols
		}
		if k.widenInAssembly(&m) {
			return
		}
	case dst.Row == k.Size && wide:
		if m.dstRow = dst.Col; k.transposeInAssembly(&m) {
			return
		}
	case dst.Row == k.Size:
		k.transposeHalves(dst, src, rows, cols)
		return
	}
	copyElements(dst, src, rows, cols)
}

// Pair fills the first rows and columns of dst with the format [Pairs].
// The elements of src are the first halves. The second halves lie midway between its rows.
func (k *Kernels) Pair(dst, src Matrix, rows, cols int) {
	switch second := src.Row / 2; {
	case second == 2:
		k.Copy(dst, src, rows, cols)
	case src.Col == 2 && dst.Col == k.Size:
		interleaveInAssembly(&move{dst.Data, src.Data, dst.Row, second, rows, cols, Pairs})
	default:
		for i := range rows {
			for j := range cols {
				first := i*src.Row + j*src.Col
				*at[[2]uint16](dst.Data, i*dst.Row+j*dst.Col) = [2]uint16{
					*at[uint16](src.Data, first), *at[uint16](src.Data, first+second),
				}
			}
		}
	}
}

// transposeHalves widens pieces of src, and then transposes them.
func (k *Kernels) transposeHalves(dst, src Matrix, rows, cols int) {
	const height, width = 16, 128
	var buffer [height * width]float32
	piece := Matrix{unsafe.Pointer(&buffer), tensor.Float32, width * 4, 4}
	for row := 0; row < rows; row += height {
		for col := 0; col < cols; col += width {
			h, w := min(height, rows-row), min(width, cols-col)
			k.Copy(piece, src.From(row, col), h, w)
			k.Copy(dst.From(row, col), piece, h, w)
		}
	}
}

// copyElements is Copy for any strides.
func copyElements(dst, src Matrix, rows, cols int) {
	if rows > cols && cols < 8 {
		dst, src, rows, cols = dst.Transposed(), src.Transposed(), cols, rows
	}
	switch src.DType {
	case tensor.Uint8:
		convert[int32, uint8](dst, src, rows, cols)
	case tensor.Int8:
		convert[int32, int8](dst, src, rows, cols)
	case tensor.Int16:
		convert[int32, int16](dst, src, rows, cols)
	case tensor.Int32, tensor.Float32:
		convert[int32, int32](dst, src, rows, cols)
	case tensor.Int64, tensor.Float64:
		convert[int64, int64](dst, src, rows, cols)
	default:
		format := FormatOf(src.DType)
		for i := range rows {
			for j := range cols {
				*at[float32](dst.Data, i*dst.Row+j*dst.Col) = widen(format, *at[uint16](src.Data, i*src.Row+j*src.Col))
			}
		}
	}
}

func convert[To int32 | int64, From uint8 | int8 | int16 | int32 | int64](dst, src Matrix, rows, cols int) {
	for i := range rows {
		to, from := i*dst.Row, i*src.Row
		for range cols {
			*(*To)(unsafe.Add(dst.Data, to)) = To(*(*From)(unsafe.Add(src.Data, from)))
			to, from = to+dst.Col, from+src.Col
		}
	}
}

// element returns element i of a row.
func element[T number](format Format, row unsafe.Pointer, i int) T {
	if format == native {
		return *at[T](row, i*sizeOf[T]())
	}
	return T(widen(format, *at[uint16](row, 2*i)))
}

func widen(format Format, bits uint16) float32 {
	if format == bfloat16 {
		return math.Float32frombits(uint32(bits) << 16)
	}
	return half.Frombits(bits).Float32()
}
