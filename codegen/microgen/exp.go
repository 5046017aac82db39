package main

import (
	"math"

	"github.com/mmcloughlin/avo/reg"
)

// exponentiate emits the routine behind micro.Kernels.Exponentiate.
func (m *machine) exponentiate() {
	var (
		row, rows, peaks, sums = reg.R8, reg.R9, reg.R10, reg.R11
		col, cols              = reg.RAX, reg.R12
		x, power, y, peak, sum = m.v(0), m.v(1), m.v(2), m.v(3), m.v(4)
		free                   = 5
	)
	splat := func(value float32) op {
		free++
		m.emit("MOVL", imm(int(int32(math.Float32bits(value)))), reg.EAX)
		m.emit("VMOVD", reg.EAX, reg.X0)
		m.broadcast(reg.X0, m.v(free-1))
		return m.v(free - 1)
	}
	eachVector := func(body func(place op)) {
		m.emit("XORQ", col, col)
		next := m.here("vector")
		body(at(row).Idx(col, 4))
		m.emit("ADDQ", imm(m.lanes()), col)
		m.branch(col, cols, "JLT", next)
	}
	eachRow := func(body func()) {
		m.emit("MOVQ", m.field("Data"), row)
		m.emit("MOVQ", m.field("Rows"), rows)
		m.emit("MOVQ", m.field("Peaks"), peaks)
		m.emit("MOVQ", m.field("Sums"), sums)
		next := m.here("row")
		m.broadcast(at(peaks), peak)
		body()
		m.emit("ADDQ", m.field("Row"), row)
		m.emit("ADDQ", imm(4), peaks)
		m.emit("ADDQ", imm(4), sums)
		m.emit("DECQ", rows)
		m.jump("JNE", next)
	}
	m.routine("exponentiate", "Scores")
	m.emit("MOVQ", m.field("Cols"), cols)
	eachRow(func() {
		eachVector(func(place op) { m.emit("VMAXPS", place, peak, peak) })
		m.fold("VMAXPS", 3, 0)
		m.emit("VMOVSS", vector(3, 16), at(peaks))
	})

	// With n the integer nearest to x/ln 2, exp(x) is 2ⁿ exp(x - n ln 2). Adding the rounder leaves n+127
	// in the low bits, ready to be shifted into an exponent. At the floor that is 0, and so is the result.
	const ln2High = 0.693359375
	floor, log2e, rounder := splat(-88), splat(math.Log2E), splat(0x1.8p23+127)
	high, low, one := splat(ln2High), splat(math.Ln2-ln2High), splat(1)
	var series []op // minimax on |x| <= ln 2 / 2, highest power first
	for _, c := range []float32{0.0013814613, 0.008368710, 0.041668389, 0.16666521, 0.49999994} {
		series = append(series, splat(c))
	}
	eachRow(func() {
		m.zero(sum)
		eachVector(func(place op) {
			m.emit("VMOVUPS", place, x)
			m.emit("VSUBPS", peak, x, x)
			m.emit("VMAXPS", x, floor, x)
			m.emit("VMOVAPS", rounder, power)
			m.emit("VFMADD231PS", log2e, x, power)
			m.emit("VSUBPS", rounder, power, y)
			m.emit("VFNMADD231PS", high, y, x)
			m.emit("VFNMADD231PS", low, y, x)
			m.emit("VMOVAPS", series[0], y)
			for _, c := range append(series[1:], one, one) {
				m.emit("VFMADD213PS", c, x, y)
			}
			m.emit("VPSLLD", imm(23), power, power)
			m.emit("VMULPS", power, y, y)
			m.emit("VMOVUPS", y, place)
			m.emit("VADDPS", y, sum, sum)
		})
		m.fold("VADDPS", 4, 0)
		m.emit("VMOVSS", vector(4, 16), at(sums))
	})
	m.leave()
}
