// Package block divides the coordinates of a job into blocks of rows and columns.
package block

// A Grid divides coordinates into blocks that extend along two dimensions, and are one element thick in the others.
// Blocks are numbered in row-major order. The methods that take lo and hi look only at dimensions lo to hi-1.
type Grid struct {
	Sizes      []int
	Row, Col   int // dimensions; Row is -1 if blocks have one row
	Rows, Cols int // of a block that is not at an edge
}

// extent returns how far a block reaches along a dimension.
func (g *Grid) extent(d int) int {
	switch d {
	case g.Col:
		return g.Cols
	case g.Row:
		return g.Rows
	}
	return 1
}

// FitRows gives blocks as many rows as make about so many elements, but no more than there are.
func (g *Grid) FitRows(elements int) {
	if g.Rows = 1; g.Row >= 0 {
		if g.Rows = g.Sizes[g.Row]; g.Rows*g.Cols > elements {
			g.Rows = max(elements/g.Cols, 1)
		}
	}
}

// Widen moves Row to the longest of dimensions lo to hi-1 if, as it is, a block
// would have so few elements that it costs more to start than to compute.
func (g *Grid) Widen(lo, hi int) {
	const smallPlane = 512
	if g.Row < 0 || g.Cols*g.Sizes[g.Row] >= smallPlane {
		return
	}
	// The rows that there are lie closer together, so it takes many more to be better.
	for d, enough := lo, 4*g.Sizes[g.Row]; d < hi; d++ {
		if d != g.Col && g.Sizes[d] >= enough {
			g.Row, enough = d, g.Sizes[d]
		}
	}
}

// Count returns the number of blocks.
func (g *Grid) Count(lo, hi int) int {
	count := 1
	for d := lo; d < hi; d++ {
		count *= Parts(g.Sizes[d], g.extent(d))
	}
	return count
}

// Seek sets coords to the start of block i.
func (g *Grid) Seek(coords []int, lo, hi, i int) {
	for d := hi - 1; d >= lo; d-- {
		if coords[d] = 0; i > 0 {
			count := Parts(g.Sizes[d], g.extent(d))
			coords[d], i = i%count*g.extent(d), i/count
		}
	}
}

// Next moves coords to the next block. From the last it goes back to the first, and returns false.
func (g *Grid) Next(coords []int, lo, hi int) bool {
	for d := hi - 1; d >= lo; d-- {
		if coords[d] += g.extent(d); coords[d] < g.Sizes[d] {
			return true
		}
		coords[d] = 0
	}
	return false
}

// Shape returns the rows and columns of the block at coords.
func (g *Grid) Shape(coords []int) (rows, cols int) {
	if rows = 1; g.Row >= 0 {
		rows = min(g.Rows, g.Sizes[g.Row]-coords[g.Row])
	}
	return rows, min(g.Cols, g.Sizes[g.Col]-coords[g.Col])
}

// Coords has room, on the stack, for the coordinates of most jobs.
type Coords [8]int

// Of returns the coordinates of a grid's first block.
func (c *Coords) Of(g *Grid) []int {
	if len(g.Sizes) > len(c) {
		return make([]int, len(g.Sizes))
	}
	return c[:len(g.Sizes)]
}

// Parts returns how many pieces of some length cover n.
func Parts(n, length int) int {
	if n <= length {
		return 1
	}
	return (n + length - 1) / length
}

// Fastest returns the dimension, other than skip, along which elements
// are nearest in memory, or -1 if they differ along none.
func Fastest(sizes, strides []int, skip int) int {
	best := -1
	for d, size := range sizes {
		if stride := strides[d]; d != skip && size > 1 && stride > 0 && (best < 0 || stride <= strides[best]) {
			best = d
		}
	}
	return best
}

// Position returns the sum of each stride times its coordinate.
func Position(coords, strides []int) (sum int) {
	for d, stride := range strides {
		sum += coords[d] * stride
	}
	return sum
}

// Stride returns the stride along a dimension, or 0 if that is -1.
func Stride(strides []int, d int) int {
	if d < 0 {
		return 0
	}
	return strides[d]
}
