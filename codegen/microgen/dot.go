package main

import "github.com/mmcloughlin/avo/reg"

// dot emits the routine behind micro.Kernels.Dot, for a depth of at least one vector.
// It ends with a vector that may overlap the one before, less the lanes that do.
func (m *machine) dot() {
	m.routine("dot", "Dots")
	m.emit("MOVQ", m.field("Depth"), reg.RAX)
	m.emit("NEGQ", reg.RAX)
	m.emit("ANDQ", imm(m.lanes()-1), reg.RAX)
	m.setMask(reg.RAX, reg.RBX)
	for _, f := range m.element.formats() {
		m.when(m.field("Format"), constant(f), func() {
			m.emit("MOVQ", m.field("B"), reg.R8)
			m.emit("MOVQ", m.field("BCol"), reg.RSI)
			m.emit("MOVQ", m.field("C"), reg.RDX)
			m.emit("MOVQ", m.field("Cols"), reg.R14)
			m.dotColumns(f, 4)
			m.dotColumns(f, 1)
		})
	}
	m.leave()
}

// dotColumns takes columns n at a time, while that many remain.
func (m *machine) dotColumns(f format, n int) {
	var (
		columns              = rowOfA[:n]
		a, offset, remaining = reg.RAX, reg.RBX, reg.R14
		c, columnStride      = reg.RDX, reg.RSI
		x, y                 = m.v(n), m.v(n + 1)
	)
	done := m.label("done")
	next := m.here("columns")
	m.branch(remaining, imm(n), "JLT", done)
	for j := range n {
		if j > 0 {
			m.emit("LEAQ", at(columns[j-1]).Idx(columnStride, 1), columns[j])
		}
		m.zero(m.v(j))
	}
	m.emit("MOVQ", m.field("A"), a)
	m.emit("MOVQ", m.field("Depth"), count)
	m.emit("XORQ", offset, offset)
	accumulate := func(trim func(op)) {
		m.load(native, at(a), whole, x)
		trim(x)
		for j, column := range columns {
			m.load(f, at(column).Idx(offset, 1), whole, y)
			trim(y)
			m.emit("VFMADD231P?", x, y, m.v(j))
		}
	}
	if n == 1 {
		m.dotInStrands(f, a, columns[0], offset)
	}
	summed := m.label("summed")
	step := m.here("step")
	accumulate(func(op) {})
	m.emit("ADDQ", imm(m.bytes), a)
	m.emit("ADDQ", imm(m.span(f)), offset)
	m.emit("SUBQ", imm(m.lanes()), count)
	m.jump("JEQ", summed)
	m.branch(count, imm(m.lanes()), "JGE", step)
	m.emit("LEAQ", at(a).Idx(count, uint8(m.element.size)).Offset(-m.bytes), a)
	m.emit("LEAQ", at(offset).Idx(count, uint8(m.span(f)/m.lanes())).Offset(-m.span(f)), offset)
	accumulate(m.clearMasked)
	m.ctx.Label(summed)
	for j := range n {
		sum, place := vector(j, 16), at(c).Offset(j*m.element.size)
		m.fold("VADDP?", j, n)
		m.emit("VADDS?", place, sum, sum)
		m.emit("VMOVS?", sum, place)
	}
	m.emit("LEAQ", at(columns[n-1]).Idx(columnStride, 1), columns[0])
	m.emit("ADDQ", imm(n*m.element.size), c)
	m.emit("SUBQ", imm(n), remaining)
	m.jump("JMP", next)
	m.ctx.Label(done)
}

// dotInStrands starts the sum for a lone column in several parts, which need not wait for one another.
// It leaves that in the first vector, and at least one vector of the depth to do.
func (m *machine) dotInStrands(f format, a, column, offset reg.GPPhysical) {
	const strands = 4
	short, least := m.label("short"), imm((strands+1)*m.lanes())
	m.branch(count, least, "JLT", short)
	for i := 1; i < strands; i++ {
		m.zero(m.v(i))
	}
	step := m.here("strands")
	for i := range strands {
		m.load(f, at(column).Idx(offset, 1).Offset(i*m.span(f)), whole, m.v(strands))
		m.emit("VFMADD231P?", at(a).Offset(i*m.bytes), m.v(strands), m.v(i))
	}
	m.emit("ADDQ", imm(strands*m.bytes), a)
	m.emit("ADDQ", imm(strands*m.span(f)), offset)
	m.emit("SUBQ", imm(strands*m.lanes()), count)
	m.branch(count, least, "JGE", step)
	for i := 1; i < strands; i++ {
		m.emit("VADDP?", m.v(i), m.v(0), m.v(0))
	}
	m.ctx.Label(short)
}
