package vec

import (
	"math/bits"
	"unsafe"
)

// A Plane places elements in rows and columns. Its strides count elements, and a stride of 0 repeats them.
type Plane struct {
	At       unsafe.Pointer
	Row, Col int
}

// Transposed returns p with its rows as columns.
func (p Plane) Transposed() Plane { return Plane{p.At, p.Col, p.Row} }

// RowAt returns the address of a row of elements of some size.
func (p Plane) RowAt(r, size int) unsafe.Pointer { return unsafe.Add(p.At, r*p.Row*size) }

// Move copies rows × cols elements of some size between planes that are the same or do not overlap.
func Move(dst, src Plane, size, rows, cols int) {
	if cols == 1 || rows > 1 && dst.Col != 1 && dst.Row == 1 {
		dst, src, rows, cols = dst.Transposed(), src.Transposed(), cols, rows
	}
	if dst.Col != 1 || !moveVectors(dst, src, size, rows, cols) {
		if cols < 8 && rows > cols {
			dst, src, rows, cols = dst.Transposed(), src.Transposed(), cols, rows
		}
		elementMovers[size](dst, src, rows, cols)
	}
}

// moveVectors moves to adjacent elements, and reports whether it had a fast way to.
func moveVectors(dst, src Plane, size, rows, cols int) bool {
	t := current()
	if dst.Row == cols && src.Row == cols*src.Col {
		rows, cols = 1, rows*cols
	}
	switch {
	case src.Col == 1:
		t.copyRows(dst.At, nil, src.At, rows, cols*size, dst.Row*size, src.Row*size)
		return true
	case t == portable:
		return false
	case cols == 2 && dst.Row == 2 && src.Row == 1 && t.interleave[size] != nil:
		t.interleave[size](dst.At, unsafe.Add(src.At, src.Col*size), src.At, 1, rows, 0, 0)
		return true
	case src.Col == 0:
		t.fillRows[size](dst.At, nil, src.At, rows, cols, dst.Row, src.Row)
		return true
	case src.Col == -1 && cols*size >= line:
		t.reverseRows[size](dst.At, nil, src.At, rows, cols, dst.Row, src.Row)
		return true
	case src.Row == 1 && rows > 1:
		squares := &t.transposes[size]
		for log := min(bits.Len(uint(min(rows, cols))), len(squares)) - 1; log > 0; log-- {
			if transpose := squares[log]; transpose != nil {
				transpose(dst.At, nil, src.At, rows, cols, dst.Row, src.Col)
				return true
			}
		}
	case cols >= 16 && (src.Col == 2 || src.Col == 4) && src.Col*size <= 8:
		// Each element but the last is the low part of an integer that reaches to the next.
		narrow := t.casts[intOf[src.Col*size]][intOf[size]]
		for r := range rows {
			narrow(dst.RowAt(r, size), src.RowAt(r, size), nil, nil, nil, nil, cols-1, 0)
		}
		dst.At, src.At = unsafe.Add(dst.At, (cols-1)*size), unsafe.Add(src.At, (cols-1)*src.Col*size)
		elementMovers[size](dst.Transposed(), src.Transposed(), 1, rows)
		return true
	}
	return false
}

var elementMovers = [numSizes]func(dst, src Plane, rows, cols int){
	1: moveElements[uint8], 2: moveElements[uint16], 4: moveElements[uint32], 8: moveElements[uint64],
}

func moveElements[T any](dst, src Plane, rows, cols int) {
	for r := range rows {
		moveRun(element[T](dst.At, r*dst.Row), element[T](src.At, r*src.Row), dst.Col, src.Col, cols)
	}
}

// moveRun is a function of its own so that its loop keeps everything in registers.
//
//go:noinline
func moveRun[T any](dst, src *T, dstStep, srcStep, n int) {
	to, from := unsafe.Pointer(dst), unsafe.Pointer(src)
	for ; n > 2; n -= 2 {
		*element[T](to, 0), *element[T](to, dstStep) = *element[T](from, 0), *element[T](from, srcStep)
		to, from = unsafe.Pointer(element[T](to, 2*dstStep)), unsafe.Pointer(element[T](from, 2*srcStep))
	}
	for i := range n {
		*element[T](to, i*dstStep) = *element[T](from, i*srcStep)
	}
}

func init() {
	portable.copyRows = func(dst, _, src unsafe.Pointer, rows, cols, dstStride, srcStride int) {
		for r := range rows {
			copy(rowOf[byte](dst, r, cols, dstStride), rowOf[byte](src, r, cols, srcStride))
		}
	}
}

// line is the size of a cache line.
const line = 64

// CanStream reports whether the current instruction set has [Stream] and [Fence].
func CanStream() bool { return current().stream != nil }

// Stream copies n bytes to memory that will not be read soon, without first fetching that memory.
// The goroutine calls [Fence] before others may read them.
func Stream(dst, src unsafe.Pointer, n int) {
	to, from, head := slice[byte](dst, n), slice[byte](src, n), min(int(-uintptr(dst)%line), n)
	end := n - (n-head)%line
	if copy(to, from[:head]); end > head {
		current().stream(unsafe.Pointer(&to[head]), nil, unsafe.Pointer(&from[head]), 1, end-head, 0, 0)
	}
	copy(to[end:], from[end:])
}

// Fence completes the calls of [Stream] before it.
func Fence() { current().fence(nil, nil, nil, 0, 0, 0, 0) }

// Expect says that so many elements of some size are about to be touched, in any order, in the row of
// length elements at a position after p. If that is most of its lines, they are fetched in order, which is faster.
func Expect(p unsafe.Pointer, position, length, size, touches int) {
	const shortest, longest = 8 * line, 32 << 10
	if bytes, fetch := length*size, current().prefetch; fetch != nil && bytes >= shortest &&
		bytes <= min(longest, touches*line) {
		fetch(nil, nil, p, 1, bytes, 0, position*size)
	}
}
