package lower

import "github.com/aten/aten/tensor"

// An arena hands out sizes and strides, since allocating them would cost more than a small job does.
type arena struct {
	room []int
	used int
}

// arenaInts is the room that a kernel has. What does not fit comes from the heap.
const arenaInts = 1024

// take returns n ints with any contents.
func (a *arena) take(n int) []int {
	if n > len(a.room)-a.used {
		return make([]int, n)
	}
	a.used += n
	return a.room[a.used-n : a.used : a.used]
}

// Ints returns n zeros. Like every list that an engine makes, they are valid until the kernel returns.
func (e Engine) Ints(n int) []int {
	ints := e.take(n)
	clear(ints)
	return ints
}

// List returns a copy of values.
func (e Engine) List(values ...int) []int { return append(e.take(len(values))[:0], values...) }

// Repeat returns a list that has v n times.
func (e Engine) Repeat(v, n int) []int {
	list := e.take(n)
	for i := range list {
		list[i] = v
	}
	return list
}

// Concat returns the values of lists, one after another.
func (e Engine) Concat(lists ...[]int) []int {
	n := 0
	for _, list := range lists {
		n += len(list)
	}
	all := e.take(n)[:0]
	for _, list := range lists {
		all = append(all, list...)
	}
	return all
}

// Along returns the strides, for rank dimensions, that move only along dim.
func (e Engine) Along(rank, dim, step int) []int {
	strides := e.Ints(rank)
	strides[dim] = step
	return strides
}

// RowMajor returns the strides of a row-major layout.
func (e Engine) RowMajor(sizes []int) []int {
	return tensor.AppendStrides(e.take(len(sizes))[:0], sizes)
}
