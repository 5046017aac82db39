package main

import (
	"math/bits"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// tileRows is micro.TileRows.
const tileRows = 6

// The registers of the tile kernel.
var (
	rowOfA   = [tileRows]reg.GPPhysical{reg.R8, reg.R9, reg.R10, reg.R11, reg.R12, reg.R13}
	offsetA  = reg.RAX // from the start of each row
	pointerB = reg.RBX
	count    = reg.RCX
	cursor   = reg.RDX // in the taps, and then in the steps
	ahead    = reg.RSI // what to prefetch
	stepA    = reg.R14
	stepB    = reg.R15
)

// A tile emits the code for one shape of the block of results that is held in registers.
type tile struct {
	*machine
	rows, vectors int
	row, end      operand.Mem // locals: the tile's first row, and the end of all rows
	endTaps       operand.Mem
	endSteps      operand.Mem
	tail          operand.Mem // lanes in the last vector
}

// tile emits the routine behind micro.Kernels.Run. It picks the code for the
// number of columns, then takes the rows six at a time, and last those that remain.
// For integers it has only products, and the step that adds.
func (m *machine) tile() {
	m.routine("tile", "Tile")
	t := tile{machine: m}
	for _, local := range []*operand.Mem{&t.row, &t.end, &t.endTaps, &t.endSteps, &t.tail} {
		*local = m.ctx.AllocLocal(8)
	}
	m.emit("MOVQ", m.field("Row"), reg.RAX)
	m.emit("MOVQ", reg.RAX, t.row)
	m.emit("ADDQ", m.field("Rows"), reg.RAX)
	m.emit("MOVQ", reg.RAX, t.end)
	t.findEnd("Taps", imm(8), t.endTaps)
	t.findEnd("Steps", symbol("$Step__size"), t.endSteps)
	m.emit("MOVQ", m.field("Cols"), reg.RAX)
	m.emit("DECQ", reg.RAX)
	m.emit("MOVQ", reg.RAX, count)
	m.emit("SHRQ", imm(bits.TrailingZeros(uint(m.lanes()))), count)
	m.emit("ANDQ", imm(m.lanes()-1), reg.RAX)
	m.emit("INCQ", reg.RAX)
	m.emit("MOVQ", reg.RAX, t.tail)
	m.setMask(reg.RAX, reg.RBX)
	m.emit("MOVQ", m.field("Ahead"), ahead)
	m.emit("MOVQ", m.field("AStep"), stepA)
	m.emit("MOVQ", m.field("BStep"), stepB)
	for t.vectors = m.vectors; t.vectors > 0; t.vectors-- {
		m.when(count, imm(t.vectors-1), t.allRows)
	}
	m.leave()
}

// findEnd stores the address that follows a slice's elements.
func (t *tile) findEnd(slice string, size op, end operand.Mem) {
	t.emit("IMUL3Q", size, t.field(slice).Offset(8), reg.RAX)
	t.emit("ADDQ", t.field(slice), reg.RAX)
	t.emit("MOVQ", reg.RAX, end)
}

func (t *tile) allRows() {
	next := t.here("rows")
	t.emit("MOVQ", t.end, count)
	t.emit("SUBQ", t.row, count)
	for t.rows = tileRows; t.rows > 0; t.rows-- {
		fewer := t.label("fewer")
		t.branch(count, imm(t.rows), "JLT", fewer)
		if t.rows == tileRows { // a lone last row would wait on its own sums, so seven rows go as five and two
			t.branch(count, imm(tileRows+1), "JEQ", fewer)
		}
		t.ctx.Commentf("%d rows by %d vectors", t.rows, t.vectors)
		t.findRows()
		t.accumulate()
		t.applySteps()
		t.storeRows()
		t.emit("ADDQ", imm(t.rows), t.row)
		t.jump("JMP", next)
		t.ctx.Label(fewer)
	}
	t.leave()
}

func (t *tile) acc(row, v int) op { return t.v(row*t.vectors + v) }
func (t *tile) b(v int) op        { return t.v(tileRows*t.machine.vectors + v) }
func (t *tile) temp() op          { return t.b(t.machine.vectors) }

// maskOf returns the mask for vector v of a row.
func (t *tile) maskOf(v int) mask {
	if v == t.vectors-1 {
		return masked
	}
	return whole
}

func (t *tile) eachAcc(f func(acc op)) {
	for i := range t.rows * t.vectors {
		f(t.v(i))
	}
}

// findRows points a register at each row of A.
func (t *tile) findRows() {
	strided, found := t.label("strided"), t.label("found")
	t.emit("MOVQ", t.row, reg.RAX)
	t.emit("MOVQ", t.field("A"), reg.RBX)
	t.branch(t.field("Offsets").Offset(8), imm(0), "JEQ", strided)
	t.emit("MOVQ", t.field("Offsets"), reg.RCX)
	for r, row := range rowOfA[:t.rows] {
		t.emit("MOVQ", at(reg.RCX).Idx(reg.RAX, 8).Offset(8*r), row)
		t.emit("ADDQ", reg.RBX, row)
	}
	t.jump("JMP", found)
	t.ctx.Label(strided)
	t.emit("MOVQ", t.field("ARow"), reg.RCX)
	t.emit("IMULQ", reg.RCX, reg.RAX)
	t.emit("LEAQ", at(reg.RBX).Idx(reg.RAX, 1), rowOfA[0])
	for r := 1; r < t.rows; r++ {
		t.emit("LEAQ", at(rowOfA[r-1]).Idx(reg.RCX, 1), rowOfA[r])
	}
	t.ctx.Label(found)
}

// accumulate emits a loop for each mode and format of B.
func (t *tile) accumulate() {
	done := t.label("summed")
	t.eachAcc(t.zero)
	t.emit("MOVQ", t.field("B"), pointerB)
	t.emit("MOVQ", t.field("Taps"), cursor)
	t.branch(cursor, t.endTaps, "JEQ", done)
	if t.element.integer != "" {
		t.overTaps(done, t.integerProduct)
		t.ctx.Label(done)
		return
	}
	t.when(t.field("Mode"), constant("Product"), func() {
		t.eachNarrowFormat(done, func(f format) { t.product(f, f == pairs) })
		t.when(t.tail, imm(t.lanes()), func() { t.overTaps(done, func() { t.product(native, false) }) })
		t.overTaps(done, func() { t.product(native, true) })
	})
	t.when(t.field("Mode"), constant("Lanewise"), func() {
		t.overTaps(done, func() { t.loadB(native, true); t.lanewise(native, t.b) })
	})
	t.when(t.field("Mode"), constant("Weighted"), func() {
		t.eachNarrowFormat(done, t.weighted)
		t.overTaps(done, func() { t.weighted(native) })
	})
	t.broadcast(at(pointerB), t.temp())
	t.eachAcc(func(acc op) { t.emit("VMOVAPS", t.temp(), acc) })
	t.overTaps(done, t.maximum)
	t.ctx.Label(done)
}

// eachNarrowFormat emits a loop for each format but the native one.
func (t *tile) eachNarrowFormat(done string, body func(format)) {
	formats := t.element.formats()[1:]
	if t.hasPairs() {
		formats = append(formats, pairs)
	}
	for _, f := range formats {
		t.when(t.field("Format"), constant(f), func() { t.overTaps(done, func() { body(f) }) })
	}
}

// overTaps runs body Depth times for each tap, and then jumps to done.
func (t *tile) overTaps(done string, body func()) {
	tap := t.here("tap")
	t.emit("MOVQ", at(cursor), offsetA)
	t.emit("MOVQ", t.field("Depth"), count)
	step := t.here("step")
	body()
	t.emit("ADDQ", stepA, offsetA)
	t.emit("ADDQ", stepB, pointerB)
	t.emit("DECQ", count)
	t.jump("JNE", step)
	t.emit("ADDQ", t.field("BSkip"), pointerB)
	t.emit("ADDQ", imm(8), cursor)
	t.branch(cursor, t.endTaps, "JNE", tap)
	t.jump("JMP", done)
}

func (t *tile) a(row int) operand.Mem { return at(rowOfA[row]).Idx(offsetA, 1) }

func (t *tile) loadB(f format, ragged bool) {
	for v := range t.vectors {
		k := whole
		if ragged {
			k = t.maskOf(v)
		}
		t.load(f, at(pointerB).Offset(v*t.span(f)), k, t.b(v))
	}
}

func (t *tile) product(f format, ragged bool) {
	t.loadB(f, ragged)
	t.emit("PREFETCHT1", at(ahead))
	t.emit("ADDQ", t.field("AheadStep"), ahead)
	for r := range t.rows {
		t.broadcast(t.a(r), t.temp())
		for v := range t.vectors {
			t.multiplyAdd(f, t.b(v), t.temp(), t.acc(r, v))
		}
	}
}

func (t *tile) integerProduct() {
	t.loadB(native, true)
	for r := range t.rows {
		for v := range t.vectors {
			t.broadcast(t.a(r), t.temp())
			t.emit("VPMULL"+t.element.integer, t.b(v), t.temp(), t.temp())
			t.emit("VPADD"+t.element.integer, t.temp(), t.acc(r, v), t.acc(r, v))
		}
	}
}

func (t *tile) multiplyAdd(f format, x, y, acc op) {
	if f == pairs {
		t.addPairs(x, y, acc)
	} else {
		t.emit("VFMADD231P?", x, y, acc)
	}
}

// bypass fetches what lies ahead in each row of A, without displacing anything from the outer caches.
//
// That is for pairs alone. They are weights that meet a single row, as in a language model, which would otherwise flush
// the code and data of every other job. And only AMD's processors take them: Intel's are slow at this prefetch.
func (t *tile) bypass() {
	const distance = 1024
	for r := range t.rows {
		for v := range t.vectors {
			t.emit("PREFETCHNTA", t.a(r).Offset(distance+v*t.bytes))
		}
	}
}

func (t *tile) weighted(f format) {
	if f == pairs {
		t.bypass()
	}
	t.broadcast(at(pointerB), t.b(0))
	t.lanewise(f, func(int) op { return t.b(0) })
}

// lanewise multiplies the vectors of A, which have some format, by weights.
func (t *tile) lanewise(f format, weight func(v int) op) {
	for r := range t.rows {
		for v := range t.vectors {
			x, place := t.temp(), t.a(r).Offset(v*t.span(f))
			if f == native {
				x = t.source(place, t.maskOf(v), x)
			} else {
				t.load(f, place, t.maskOf(v), x)
			}
			t.multiplyAdd(f, x, weight(v), t.acc(r, v))
		}
	}
}

func (t *tile) maximum() {
	for r := range t.rows {
		for v := range t.vectors {
			t.load(native, t.a(r).Offset(v*t.bytes), t.maskOf(v), t.temp())
			t.greatest(t.temp(), t.acc(r, v))
		}
	}
}
