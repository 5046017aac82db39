package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// hasPairs reports whether there are kernels for pairs of bfloat16.
func (m *machine) hasPairs() bool { return m.instructionSet == avx512 && m.element == single }

// addPairs emits VDPBF16PS.
func (m *machine) addPairs(x, y, acc op) { m.emitBF16(0x52, x, y, acc) }

// storeNarrow rounds vector i to bfloat16 with VCVTNEPS2BF16, and stores it.
func (m *machine) storeNarrow(i int, k mask, to operand.Mem) {
	m.emitBF16(0x72, m.v(i), m.v(0), m.v(i)) // register 0 encodes as no operand
	if half := vector(i, m.bytes/2); k == masked {
		m.emit("VMOVDQU16", half, m.maskRegister(), to)
	} else {
		m.emit("VMOVDQU16", half, to)
	}
}

// emitBF16 encodes an instruction of AVX512-BF16, which Go's assembler lacks, for three 512-bit registers.
func (m *machine) emitBF16(opcode int, x, y, result op) {
	number := func(v op) int { return int(v.(reg.Physical).PhysicalIndex()) }
	rm, v, r := number(x), number(y), number(result)
	inverted := func(n, bit, place int) int { return ^n >> bit & 1 << place }
	const evex, map0F38, prefixF3, length512, registers = 0x62, 2, 2, 2 << 5, 3 << 6
	p0 := inverted(r, 3, 7) | inverted(rm, 4, 6) | inverted(rm, 3, 5) | inverted(r, 4, 4) | map0F38
	p1 := ^v&15<<3 | 1<<2 | prefixF3
	p2 := length512 | inverted(v, 4, 3)
	m.emit("LONG", operand.U32(evex|p0<<8|p1<<16|p2<<24))
	m.emit("WORD", operand.U16(opcode|(registers|r&7<<3|rm&7)<<8))
}

// interleave emits the routine that joins each two rows of 16-bit elements into one row of pairs.
func (m *machine) interleave() {
	var (
		low, high, dst, rows, cols = reg.R8, reg.R9, reg.R10, reg.R11, reg.R12
		col                        = reg.RCX
	)
	m.routine("interleave", "interleaving")
	m.emit("MOVQ", m.field("src"), low)
	m.emit("MOVQ", m.field("dst"), dst)
	m.emit("MOVQ", m.field("rows"), rows)
	row := m.here("row")
	m.emit("MOVQ", low, high)
	m.emit("ADDQ", m.field("srcRow"), high)
	m.emit("MOVQ", m.field("cols"), cols)
	m.emit("XORQ", col, col)
	next := m.here("vector")
	m.maskUpTo(cols)
	m.emit("VPMOVZXWD.Z", at(low).Idx(col, 2), m.maskRegister(), m.v(0))
	m.emit("VPMOVZXWD.Z", at(high).Idx(col, 2), m.maskRegister(), m.v(1))
	m.emit("VPSLLD", imm(16), m.v(1), m.v(1))
	m.emit("VORPS", m.v(1), m.v(0), m.v(0))
	m.store(m.v(0), masked, at(dst).Idx(col, 4))
	m.emit("ADDQ", imm(m.lanes()), col)
	m.emit("SUBQ", imm(m.lanes()), cols)
	m.jump("JGT", next)
	m.emit("MOVQ", high, low)
	m.emit("ADDQ", m.field("srcRow"), low)
	m.emit("ADDQ", m.field("dstRow"), dst)
	m.emit("DECQ", rows)
	m.jump("JNE", row)
	m.leave()
}
