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

// Gather stores, for each of rows × cols positions, the element of some size that lies an Int64 offset
// after it, or zero if that is outside the window. The elements of a row of dst are adjacent.
func Gather(dst Plane, src Window, offsets Plane, size, rows, cols int) {
	if cols == 1 && dst.Row == 1 {
		dst, offsets, rows, cols = dst.Transposed(), offsets.Transposed(), cols, rows
		src.Row, src.Col = src.Col, src.Row
	}
	gatherers[size](dst, src, offsets, rows, cols)
}

var gatherers = [numSizes]func(dst Plane, src Window, offsets Plane, rows, cols int){
	1: gather[uint8], 2: gather[uint16], 4: gather[uint32], 8: gather[uint64],
}

func gather[T any](dst Plane, src Window, offsets Plane, rows, cols int) {
	window := slice[T](src.At, src.Len)
	for r := range rows {
		out, first := rowOf[T](dst.At, r, cols, dst.Row), src.First+r*src.Row
		offset := element[int](offsets.At, r*offsets.Row)
		if start := first + *offset; offsets.Col == 0 && src.Col == 1 && start >= 0 && start <= len(window)-cols {
			copy(out, window[start:])
		} else {
			gatherRun(out, window, first, src.Col, unsafe.Pointer(offset), offsets.Col)
		}
	}
}

// gatherRun is a function of its own so that its loop keeps everything in registers.
//
//go:noinline
func gatherRun[T any](out, window []T, position, step int, offsets unsafe.Pointer, offsetStep int) {
	next := 0
	for c := range out {
		if from := position + *element[int](offsets, next); uint(from) < uint(len(window)) {
			out[c] = window[from]
		} else {
			out[c] = *new(T)
		}
		position, next = position+step, next+offsetStep
	}
}

// Offsets stores r*row + c*col as an Int64, for each of rows × cols elements in row-major order.
func Offsets(dst unsafe.Pointer, row, col, rows, cols int) {
	const seeds = 32
	table := slice[int](dst, rows*cols)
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
