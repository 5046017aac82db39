package micro

import (
	"unsafe"

	"github.com/aten/aten/backend/cpu/internal/isa"
)

// A block is a part of a tile whose sums fit in the registers: six rows or one, by four vectors or one.
type block struct {
	tile          *Tile
	rows, vectors int
	a             [TileRows]unsafe.Pointer
	b             unsafe.Pointer
	sums          unsafe.Pointer // rows of maxWidth elements
}

//go:noescape
func sumFloat32NEON(args *block)

//go:noescape
func sumFloat64NEON(args *block)

// tileInAssembly has NEON compute the sums of whole vectors. The other columns, and the steps, are left to Go.
func (k *Kernels) tileInAssembly(t *Tile) bool {
	if k.set != isa.NEON || t.Mode == Greatest || len(t.Taps) == 0 {
		return false
	}
	if k.Size == 4 {
		runBlocks[float32](t)
	} else {
		runBlocks[float64](t)
	}
	return true
}

func runBlocks[T float32 | float64](t *Tile) {
	const vector = 16
	var sums [TileRows][maxWidth]T
	size, lanes := sizeOf[T](), vector/sizeOf[T]()
	stored := size
	if t.Format != native {
		stored = 2
	}
	// The bytes between the columns of each operand.
	colOfA, colOfB := stored, stored
	switch t.Mode {
	case Product:
		colOfA = 0
	case Weighted:
		colOfB = 0
	}
	b := block{tile: t}
	for row, end := t.Row, t.Row+t.Rows; row < end; row += b.rows {
		if b.rows = TileRows; end-row < TileRows {
			b.rows = 1
		}
		col := 0
		for ; col+lanes <= t.Cols; col += b.vectors * lanes {
			if b.vectors = 4; t.Cols-col < 4*lanes {
				b.vectors = 1
			}
			for r := range b.rows {
				b.a[r] = unsafe.Add(t.rowOfA(row+r), col*colOfA)
			}
			if b.b, b.sums = unsafe.Add(t.B, col*colOfB), unsafe.Pointer(&sums[0][col]); size == 4 {
				sumFloat32NEON(&b)
			} else {
				sumFloat64NEON(&b)
			}
		}
		for r := range b.rows {
			acc := sums[r][:t.Cols]
			accumulate(t, t.rowOfA(row+r), acc, col)
			finishRow(t, row+r, acc)
		}
	}
}
