package main

import "github.com/mmcloughlin/avo/reg"

// argmax emits the routine behind micro.Kernels.Argmax. Each lane keeps an index as wide as its element.
func (m *machine) argmax() {
	const greater, unordered = 0x1e, 3
	var (
		a, indices, cols, taps = reg.R8, reg.R9, reg.R10, reg.R11
		x, best, index, found  = m.v(0), m.v(1), m.v(2), m.v(3)
		wins, isNaN            = m.v(4), m.v(5)
	)
	readTap := func(x, index op) {
		m.emit("MOVQ", member("Tap", "Offset", cursor), reg.RAX)
		m.load(native, at(a).Idx(reg.RAX, 1), masked, x)
		m.broadcast(member("Tap", "Index", cursor), index)
	}
	m.routine("argmax", "Window")
	m.emit("MOVQ", m.field("A"), a)
	m.emit("MOVQ", m.field("Indices"), indices)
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
	if m.element == single {
		half := m.bytes / 2
		m.emit("VPMOVSXDQ", vector(3, half), x)
		m.store(x, whole, at(indices))
		m.emit(map[int]string{16: "VEXTRACTF128", 32: "VEXTRACTF64X4"}[half], imm(1), found, vector(3, half))
		m.emit("VPMOVSXDQ", vector(3, half), x)
		m.store(x, whole, at(indices).Offset(m.bytes))
	} else {
		m.store(found, whole, at(indices))
	}
	m.emit("ADDQ", imm(m.bytes), a)
	m.emit("ADDQ", imm(8*m.lanes()), indices)
	m.emit("SUBQ", imm(m.lanes()), cols)
	m.jump("JGT", nextVector)
	m.leave()
}
