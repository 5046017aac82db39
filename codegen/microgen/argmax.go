package main

import "github.com/mmcloughlin/avo/reg"

// argmax emits the routine behind micro.Kernels.Argmax. Each lane keeps an index as wide as its element.
func (m *machine) argmax() {
	const greater, unordered = 0x1e, 3
	var (
		a, indices, cols, taps = reg.R8, reg.R9, reg.R10, reg.R11
		x, best, index, found  = m.v(0), m.v(1), m.v(2), m.v(3)
		wins, isNaN, base      = m.v(4), m.v(5), m.v(6)
		maxima, row            = reg.R12, reg.R13
	)
	readTap := func(x, index op) {
		m.emit("MOVQ", member("Tap", "Offset", cursor), reg.RAX)
		m.load(native, at(a).Idx(reg.RAX, 1), masked, x)
		m.broadcast(member("Tap", "Index", cursor), index)
	}
	start := func(name string, to op) {
		m.emit("MOVQ", m.field(name+"Step"), to)
		m.emit("IMULQ", row, to)
		m.emit("ADDQ", m.field(name), to)
	}
	storeIndices := func(from op, offset int) {
		m.emit("VPADDQ", base, from, x)
		m.store(x, whole, at(indices).Offset(offset))
	}
	m.routine("argmax", "Window")
	m.emit("XORQ", row, row)
	nextRow := m.here("row")
	start("A", a)
	start("Maxima", maxima)
	start("Indices", indices)
	start("Index", reg.RAX)
	m.emit("VMOVQ", reg.RAX, reg.X6)
	m.emit("VPBROADCASTQ", reg.X6, base)
	m.emit("MOVQ", m.field("Cols"), cols)
	nextVector := m.here("vector")
	m.maskUpTo(cols)
	m.emit("MOVQ", m.field("Taps"), cursor)
	m.emit("MOVQ", m.field("Taps").Offset(8), taps)
	readTap(best, found)
	nextTap := m.here("tap")
	readTap(x, index)
	if m.instructionSet == avx512 {
		wins, isNaN = reg.K2, reg.K3
	}
	m.emit("VCMPP?", imm(greater), best, x, wins)
	m.emit("VCMPP?", imm(unordered), x, x, isNaN)
	m.emit("VMAXP?", best, x, best) // a NaN stays, and only another can win against it
	if m.instructionSet == avx512 {
		m.emit("KORW", isNaN, wins, wins)
		m.emit("VMOVAP?", x, isNaN, best)
		m.emit("VMOVAP?", index, wins, found)
	} else {
		m.emit("VORP?", isNaN, wins, wins)
		m.emit("VORP?", isNaN, best, best)
		m.emit("VBLENDVP?", wins, index, found, found)
	}
	m.emit("ADDQ", symbol("$Tap__size"), cursor)
	m.emit("DECQ", taps)
	m.jump("JNE", nextTap)
	m.store(best, masked, at(maxima))
	if m.element == single {
		half := m.bytes / 2
		m.emit("VPMOVSXDQ", vector(3, half), x)
		storeIndices(x, 0)
		m.emit(map[int]string{16: "VEXTRACTF128", 32: "VEXTRACTF64X4"}[half], imm(1), found, vector(3, half))
		m.emit("VPMOVSXDQ", vector(3, half), x)
		storeIndices(x, m.bytes)
	} else {
		storeIndices(found, 0)
	}
	m.emit("ADDQ", imm(m.bytes), a)
	m.emit("ADDQ", imm(m.bytes), maxima)
	m.emit("ADDQ", imm(8*m.lanes()), indices)
	m.emit("SUBQ", imm(m.lanes()), cols)
	m.jump("JGT", nextVector)
	m.emit("INCQ", row)
	m.branch(row, m.field("Rows"), "JLT", nextRow)
	m.leave()
}
