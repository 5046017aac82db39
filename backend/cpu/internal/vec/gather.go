package vec

import (
	"unsafe"

	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

// A Window is the elements that a gather may read, with positions laid out in rows and columns.
type Window struct {
	At       unsafe.Pointer
	Len      int
	First    int // the position of the first row's first element
	Row, Col int
}

// holds reports whether all of rows × cols positions are in the window, when they are moved by some offset.
func (w *Window) holds(offset, rows, cols int) bool {
	down, along := (rows-1)*w.Row, (cols-1)*w.Col
	first := w.First + offset
	return first >= 0 && first < w.Len &&
		first+min(down, 0)+min(along, 0) >= 0 && first+max(down, 0)+max(along, 0) < w.Len
}

// Gather stores, for each of rows × cols positions, the element of some size that lies an Int64 offset
// after it, or zero if that is outside the window. The elements of a row of dst are adjacent.
func Gather(dst Plane, src Window, offsets Plane, size, rows, cols int) {
	if cols == 1 && dst.Row == 1 {
		dst, offsets, rows, cols = dst.Transposed(), offsets.Transposed(), cols, rows
		src.Row, src.Col = src.Col, src.Row
	}
	switch offset := *(*int)(offsets.At); {
	case offsets.Row == 0 && offsets.Col == 0 && src.holds(offset, rows, cols):
		Move(dst, Plane{unsafe.Add(src.At, (src.First+offset)*size), src.Row, src.Col}, size, rows, cols)
	case offsets.Col == 0 && src.Col == 1:
		gatherRows(dst, src, offsets, size, rows, cols)
	default:
		gatherers[size](dst, src, offsets, rows, cols)
	}
}

// gatherRows copies each run of rows that lie wholly in the window with one call.
func gatherRows(dst Plane, src Window, offsets Plane, size, rows, cols int) {
	var batch [64]int // in bytes
	for r := 0; r < rows; {
		n := 0
		for limit := min(len(batch), rows-r); n < limit; n++ {
			start := src.First + (r+n)*src.Row + *element[int](offsets.At, (r+n)*offsets.Row)
			if start < 0 || start > src.Len-cols {
				break
			}
			batch[n] = start * size
		}
		switch start := src.First + r*src.Row + *element[int](offsets.At, r*offsets.Row); {
		case n > 0:
			current().gatherRows(dst.RowAt(r, size), OnStack(&batch), src.At, n, cols*size, dst.Row*size, 0)
		case start <= -cols || start >= src.Len:
			clear(slice[byte](dst.RowAt(r, size), cols*size))
		default:
			row := src
			row.First += r * src.Row
			gatherers[size](Plane{At: dst.RowAt(r, size)}, row, Plane{At: offsets.RowAt(r, 8)}, 1, cols)
		}
		r += max(n, 1)
	}
}

func init() {
	portable.gatherRows = func(dst, offsets, src unsafe.Pointer, rows, cols, dstStride, srcStride int) {
		for r, offset := range slice[int](offsets, rows) {
			copy(rowOf[byte](dst, r, cols, dstStride), rowOf[byte](unsafe.Add(src, offset), r, cols, srcStride))
		}
	}
}

var gatherers = [numSizes]func(dst Plane, src Window, offsets Plane, rows, cols int){
	1: gather[uint8], 2: gather[uint16], 4: gather[uint32], 8: gather[uint64],
}

func gather[T any](dst Plane, src Window, offsets Plane, rows, cols int) {
	window := slice[T](src.At, src.Len)
	for r := 0; r < rows; r++ {
		out, first := rowOf[T](dst.At, r, cols, dst.Row), src.First+r*src.Row
		run := offsets.RowAt(r, 8)
		switch {
		case offsets.Col != 1 || src.Col != 0:
			gatherStrided(out, window, first, src.Col, run, offsets.Col)
		case gatherNear(out, window, first, slice[int](run, cols)):
		case offsets.Row == 0 && r+4 <= rows && src.Row >= 0 &&
			gatherFour(out, dst.Row, window, first, src.Row, slice[int](run, cols)):
			r += 3
		default:
			Expect(src.At, first, src.Row, int(unsafe.Sizeof(out[0])), cols)
			gatherRun(out, window, first, slice[int](run, cols))
		}
	}
}

// gatherNear gathers a row whose neighbouring offsets are mostly close together, as those of padding and resampling
// are, by shuffling vectors. It reports false if its first two tries fail.
func gatherNear[T any](out, window []T, position int, offsets []int) bool {
	const reach, lanes, shortest = 16, 8, 64 // the first two are those of the widest routine
	near := current().gatherNear
	if near == nil || unsafe.Sizeof(out[0]) != 4 || len(out) < shortest || uint(position) >= uint(len(window)) {
		return false
	}
	table, limits := unsafe.Pointer(&window[position]), OnStack(&[...]int{-position, len(window) - reach - position})
	// Each failure in a row doubles what is left to the plain loop.
	for done, plain := 0, lanes/2; done < len(out); done += plain {
		n := len(out) - done
		left := near(unsafe.Pointer(&out[done]), unsafe.Pointer(&offsets[done]), table, limits, nil, nil, n, 0)
		switch {
		case done == lanes && left == len(out)-lanes:
			return false
		case left == n:
			plain *= 2
		default:
			plain = lanes
		}
		done += n - left
		gatherRun(out[done:], window, position, offsets[done:][:min(plain, left)])
	}
	return true
}

// The loops below are functions of their own so that they keep everything in registers.

//go:noinline
func gatherStrided[T any](out, window []T, position, step int, offsets unsafe.Pointer, offsetStep int) {
	next := 0
	for c := range out {
		out[c] = elementOrZero(window, position+*element[int](offsets, next))
		position, next = position+step, next+offsetStep
	}
}

//go:noinline
func gatherRun[T any](out, window []T, position int, offsets []int) {
	out = out[:len(offsets)]
	c := 0
	for ; c < len(offsets)-3; c += 4 {
		o, to := (*[4]int)(unsafe.Pointer(&offsets[c])), (*[4]T)(unsafe.Pointer(&out[c]))
		i, j, k, l := position+o[0], position+o[1], position+o[2], position+o[3]
		if n := uint(len(window)); uint(i) >= n || uint(j) >= n || uint(k) >= n || uint(l) >= n {
			break
		}
		to[0], to[1], to[2], to[3] = window[i], window[j], window[k], window[l]
	}
	for ; c < len(offsets); c++ {
		out[c] = elementOrZero(window, position+offsets[c])
	}
}

// gatherFour gathers four rows by the same offsets, and reports whether all were in the window.
//
//go:noinline
func gatherFour[T any](out []T, outRow int, window []T, position, row int, offsets []int) bool {
	out = out[:len(offsets)]
	limit := uint(max(len(window)-3*row, 0))
	for c, offset := range offsets {
		if uint(position+offset) >= limit {
			return false
		}
		to, from := unsafe.Pointer(&out[c]), unsafe.Pointer(&window[position+offset])
		*element[T](to, 0), *element[T](to, outRow) = *element[T](from, 0), *element[T](from, row)
		to, from = unsafe.Pointer(element[T](to, 2*outRow)), unsafe.Pointer(element[T](from, 2*row))
		*element[T](to, 0), *element[T](to, outRow) = *element[T](from, 0), *element[T](from, row)
	}
	return true
}

func elementOrZero[T any](window []T, i int) (x T) {
	if uint(i) < uint(len(window)) {
		return window[i]
	}
	return x
}

// Offsets stores r*row + c*col as an Int64, for each of rows × cols elements in row-major order.
func Offsets(dst unsafe.Pointer, row, col, rows, cols int) {
	const seeds = 32
	table := slice[int](dst, rows*cols)
	if len(table) <= 2*seeds {
		for r := range rows {
			for c := range cols {
				table[r*cols+c] = r*row + c*col
			}
		}
		return
	}
	for c := range min(cols, seeds) {
		table[c] = c * col
	}
	// What is known, plus a constant, is as much again. The last element holds the constant until it is overwritten.
	add, last := Op(expr.Add, tensor.Int64), &table[len(table)-1]
	double := func(known, end, shift int) {
		for ; known < end; known, shift = 2*known, 2*shift {
			if n := min(known, end-known, len(table)-1-known); n > 0 {
				*last = shift
				add.Run(unsafe.Pointer(&table[known]), dst, unsafe.Pointer(last), nil, n, 0b10)
			}
		}
	}
	double(seeds, cols, seeds*col)
	double(cols, rows*cols, row)
	*last = (rows-1)*row + (cols-1)*col
}
