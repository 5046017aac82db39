package micro

import (
	"math/bits"
	"sync"
	"unsafe"

	"github.com/aten/aten/backend/cpu/internal/vec"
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

func (m Matrix) plane() vec.Plane {
	shift := bits.TrailingZeros(uint(m.DType.Size()))
	return vec.Plane{At: m.Data, Row: m.Row >> shift, Col: m.Col >> shift}
}

// mostMoved is the most elements that one call of the assembly moves.
const mostMoved = 1 << 15

// inHalves does a transfer in two parts, each with whole runs of adjacent elements of src if they are short enough.
func inHalves(transfer func(dst, src Matrix, rows, cols int), dst, src Matrix, rows, cols int) {
	const unit = 64 // elements, which fill whole lines of the cache
	if cols < 2*unit || rows >= 2*unit && src.Row >= src.Col {
		half := rows / 2 &^ (unit - 1)
		transfer(dst, src, half, cols)
		transfer(dst.From(half, 0), src.From(half, 0), rows-half, cols)
		return
	}
	half := cols / 2 &^ (unit - 1)
	transfer(dst, src, rows, half)
	transfer(dst.From(0, half), src.From(0, half), rows, cols-half)
}

// Copy copies the first rows and columns of src to dst, converting them if the dtypes differ. They may be many.
func Copy(dst, src Matrix, rows, cols int) {
	if rows*cols > mostMoved {
		inHalves(Copy, dst, src, rows, cols)
		return
	}
	to, from := dst.plane(), src.plane()
	if cols == 1 || rows > 1 && to.Row < to.Col { // so as to write in order
		to, from, rows, cols = to.Transposed(), from.Transposed(), cols, rows
	}
	if dst.DType == src.DType {
		vec.Move(to, from, dst.DType.Size(), rows, cols)
		return
	}
	cast := vec.Cast(src.DType, dst.DType)
	if to.Col == 1 && from.Col == 1 && cols >= pieceCols/4 {
		for row := range rows {
			cast.Run(unsafe.Add(to.At, row*to.Row*dst.DType.Size()), unsafe.Add(from.At, row*from.Row*src.DType.Size()),
				nil, nil, cols, 0)
		}
		return
	}
	p := pieces.Get().(*piece)
	defer pieces.Put(p)
	for col := 0; col < cols; col += pieceCols {
		w := min(pieceCols, cols-col)
		before := vec.Plane{At: unsafe.Pointer(&p.before), Row: w, Col: 1}
		after := vec.Plane{At: unsafe.Pointer(&p.after), Row: w, Col: 1}
		for row, h := 0, len(p.before)/w; row < rows; row += h {
			h = min(h, rows-row)
			vec.Move(before, part(from, src.DType, row, col), src.DType.Size(), h, w)
			cast.Run(after.At, before.At, nil, nil, h*w, 0)
			vec.Move(part(to, dst.DType, row, col), after, dst.DType.Size(), h, w)
		}
	}
}

// part returns the plane of some dtype that starts at a row and a column of p.
func part(p vec.Plane, dtype tensor.DType, row, col int) vec.Plane {
	p.At = unsafe.Add(p.At, (row*p.Row+col*p.Col)*dtype.Size())
	return p
}

// A piece is room for converting elements that are not adjacent.
type piece struct{ before, after [32 * pieceCols]uint64 }

const pieceCols = 64

var pieces = sync.Pool{New: func() any { return new(piece) }}

// An interleaving joins each two rows of 16-bit elements into one row of pairs.
type interleaving struct {
	dst, src       unsafe.Pointer
	dstRow, srcRow int
	rows, cols     int // of pairs
}

// Pair fills the first rows and columns of dst with the format [Pairs], if the kernels have it.
// The elements of src are the first halves. The second halves lie midway between its rows.
func Pair(dst, src Matrix, rows, cols int) {
	switch {
	case rows*cols > mostMoved:
		inHalves(Pair, dst, src, rows, cols)
	case src.Row == 4 && src.Col%4 == 0:
		Copy(dst, src, rows, cols)
	case src.Col == 2 && dst.Col == 4:
		interleaveInAssembly(&interleaving{dst.Data, src.Data, dst.Row, src.Row / 2, rows, cols})
	default:
		for half := range 2 {
			to, from := Halves(dst, src, half)
			Copy(to, from, rows, cols)
		}
	}
}

// Halves returns the first or the second halves in the two arguments of [Pair].
func Halves(dst, src Matrix, half int) (_, _ Matrix) {
	dst.Data, src.Data = unsafe.Add(dst.Data, half*2), unsafe.Add(src.Data, half*src.Row/2)
	dst.DType, src.DType = tensor.BFloat16, tensor.BFloat16
	return dst, src
}
