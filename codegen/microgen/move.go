package main

import "github.com/mmcloughlin/avo/reg"

// widen emits the routine that copies rows. Rows of 16-bit elements hold at least one vector.
func (m *machine) widen() {
	var (
		src, dst, rows = reg.R8, reg.R9, reg.R10
		col, last      = reg.RAX, reg.R11 // last is where the last whole vector could start
		x              = m.v(0)
	)
	m.routine("widen", "move")
	m.emit("MOVQ", m.field("src"), src)
	m.emit("MOVQ", m.field("dst"), dst)
	m.emit("MOVQ", m.field("rows"), rows)
	m.emit("MOVQ", m.field("cols"), last)
	m.emit("MOVQ", last, reg.RAX)
	m.emit("ANDQ", imm(m.lanes()-1), reg.RAX)
	m.setMask(first, reg.RAX, reg.RBX)
	m.emit("SUBQ", imm(m.lanes()), last)
	for _, f := range m.formats() {
		copyAt := func(col reg.Register, k mask) {
			m.load(f, at(src).Idx(col, uint8(m.span(f)/m.lanes())), k, x)
			m.store(x, k, at(dst).Idx(col, uint8(m.element.size)))
		}
		m.when(m.field("format"), constant(f), func() {
			tail := m.label("tail")
			row := m.here("row")
			m.emit("XORQ", col, col)
			m.branch(col, last, "JGT", tail)
			next := m.here("vector")
			copyAt(col, whole)
			m.emit("ADDQ", imm(m.lanes()), col)
			m.branch(col, last, "JLE", next)
			m.ctx.Label(tail)
			copied := m.label("copied")
			m.branch(col, m.field("cols"), "JEQ", copied)
			if f == native {
				copyAt(col, first)
			} else {
				copyAt(last, whole)
			}
			m.ctx.Label(copied)
			m.emit("ADDQ", m.field("srcRow"), src)
			m.emit("ADDQ", m.field("dstRow"), dst)
			m.emit("DECQ", rows)
			m.jump("JNE", row)
		})
	}
	m.leave()
}

// thin emits the routine that copies rows of 32-bit elements, taking one in every few.
func (m *machine) thin() {
	var (
		srcRow, dstRow, rows = reg.R8, reg.R9, reg.R10
		src, dst             = reg.R11, reg.R12
		toRead, toWrite      = reg.R13, reg.R14
		x, picks             = m.v(0), m.v(1)
	)
	m.routine("thin", "thinning")
	m.emit("MOVQ", m.field("src"), srcRow)
	m.emit("MOVQ", m.field("dst"), dstRow)
	m.emit("MOVQ", m.field("rows"), rows)
	m.load(native, m.field("picks"), whole, picks)
	m.emit("MOVQ", m.field("read"), reg.RCX)
	m.emit("MOVQ", m.field("written"), reg.RDX)
	row := m.here("row")
	m.emit("MOVQ", srcRow, src)
	m.emit("MOVQ", dstRow, dst)
	m.emit("MOVQ", m.field("spanned"), toRead)
	m.emit("MOVQ", m.field("cols"), toWrite)
	step := func(from, to mask) {
		m.load(native, at(src), from, x)
		m.emit("VPERMPS", x, picks, x)
		m.store(x, to, at(dst)) // the lanes after those picked are written again
		m.emit("LEAQ", at(src).Idx(reg.RCX, 4), src)
		m.emit("LEAQ", at(dst).Idx(reg.RDX, 4), dst)
		m.emit("SUBQ", reg.RCX, toRead)
		m.emit("SUBQ", reg.RDX, toWrite)
	}
	tail := m.label("tail")
	next := m.here("vector")
	m.branch(toWrite, imm(m.lanes()), "JLT", tail)
	step(whole, whole)
	m.jump("JMP", next)
	m.ctx.Label(tail)
	m.maskUpTo(first, toRead)
	m.maskUpTo(second, toWrite)
	step(first, second)
	m.jump("JGT", tail)
	m.emit("ADDQ", m.field("srcRow"), srcRow)
	m.emit("ADDQ", m.field("dstRow"), dstRow)
	m.emit("DECQ", rows)
	m.jump("JNE", row)
	m.leave()
}

// transpose emits the routine that writes each row of the source as a column, a square of vectors at a time.
func (m *machine) transpose() {
	var (
		strip, stripDst = reg.R8, reg.R9 // a strip is as many rows of the source as there are lanes
		rows, cols      = reg.R10, reg.R11
		square, dst     = reg.R12, reg.R13
		srcRow, dstRow  = reg.R14, reg.RSI
	)
	m.routine("transpose", "move")
	m.emit("MOVQ", m.field("src"), strip)
	m.emit("MOVQ", m.field("dst"), stripDst)
	m.emit("MOVQ", m.field("rows"), rows)
	m.emit("MOVQ", m.field("srcRow"), srcRow)
	m.emit("MOVQ", m.field("dstRow"), dstRow)
	nextStrip := m.here("strip")
	m.maskUpTo(first, rows)
	m.emit("MOVQ", strip, square)
	m.emit("MOVQ", stripDst, dst)
	m.emit("MOVQ", m.field("cols"), cols)
	nextSquare := m.here("square")
	ragged, moved := m.label("ragged"), m.label("moved")
	moveSquare := func(loadMask, storeMask mask) {
		loaded := m.label("loaded")
		m.emit("MOVQ", square, reg.RAX)
		for i := range m.lanes() {
			if loadMask != whole {
				m.branch(rows, imm(i), "JEQ", loaded)
			}
			m.load(native, at(reg.RAX), loadMask, m.v(i))
			m.emit("ADDQ", srcRow, reg.RAX)
		}
		m.ctx.Label(loaded)
		for i, column := range m.transposeVectors() {
			if storeMask != whole {
				m.branch(cols, imm(i), "JEQ", moved)
			}
			m.store(column, storeMask, at(dst))
			m.emit("ADDQ", dstRow, dst)
		}
		m.jump("JMP", moved)
	}
	m.branch(rows, imm(m.lanes()), "JLT", ragged)
	m.branch(cols, imm(m.lanes()), "JLT", ragged)
	moveSquare(whole, whole)
	m.ctx.Label(ragged)
	m.maskUpTo(second, cols)
	moveSquare(second, first)
	m.ctx.Label(moved)
	m.emit("ADDQ", imm(m.bytes), square)
	m.emit("SUBQ", imm(m.lanes()), cols)
	m.jump("JGT", nextSquare)
	m.emit("IMUL3Q", imm(m.lanes()), srcRow, reg.RAX)
	m.emit("ADDQ", reg.RAX, strip)
	m.emit("ADDQ", imm(m.bytes), stripDst)
	m.emit("SUBQ", imm(m.lanes()), rows)
	m.jump("JGT", nextStrip)
	m.leave()
}

// transposeVectors transposes the square in the first registers, and returns those that then hold its columns.
// Each round parts the even pieces of two vectors from the odd ones: first elements, then 128-bit lanes.
func (m *machine) transposeVectors() []op {
	vectors := make([]op, m.lanes())
	for i := range vectors {
		vectors[i] = m.v(i)
	}
	spare := m.v(len(vectors))
	for distance := 1; distance < len(vectors); distance *= 2 {
		name, even, odd := "VSHUFF32X4", 0x88, 0xdd
		switch within := distance*m.element.size < 16; {
		case within && m.element == single:
			name = "VSHUFPS"
		case within:
			name, even, odd = "VSHUFPD", 0, 1<<m.lanes()-1
		case m.instructionSet == avx2:
			name, even, odd = "VPERM2F128", 0x20, 0x31
		}
		for i, a := range vectors {
			if i&distance == 0 {
				b := vectors[i+distance]
				m.emit(name, imm(even), b, a, spare)
				m.emit(name, imm(odd), b, a, b)
				vectors[i], spare = spare, a
			}
		}
	}
	return vectors
}
