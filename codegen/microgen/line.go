package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// lineTaps is micro.LineTaps.
const lineTaps = 3

// The registers of the line kernel, besides those for A that the tile kernel has.
var (
	lineOut, lineCol = reg.R11, reg.R12 // lineCol counts bytes
	lineCols         = reg.R13          // that remain
	lineStepC        = reg.R15
)

// A line emits the code for one height and stride of a window, and one kind of vector.
type line struct {
	*machine
	height, stride int
	mask           mask
}

// line emits the routine behind micro.Kernels.Slide. It takes a vector of channels at a time along the whole
// line, with its weights in registers. Each input is loaded once, and added to all the results that it belongs to.
func (m *machine) line() {
	m.routine("line", "Line")
	m.emit("MOVQ", m.field("AStep"), stepA)
	m.emit("MOVQ", m.field("CRow"), lineStepC)
	m.emit("MOVQ", m.field("Cols"), lineCols)
	m.emit("MOVQ", m.field("Ahead"), ahead)
	m.emit("XORQ", lineCol, lineCol)
	l := line{machine: m}
	for l.height = 1; l.height <= lineTaps; l.height++ {
		m.when(m.field("Height"), imm(l.height), func() {
			for l.stride = 1; l.stride <= 2; l.stride++ {
				m.when(m.field("Stride"), imm(l.stride), l.allVectors)
			}
		})
	}
	m.leave()
}

func (l *line) weight(y, x int) op { return l.v(y*lineTaps + x) }

// sum is that of the result which has its tap x at the current place.
func (l *line) sum(x int) op { return l.v(lineTaps*lineTaps + x) }
func (l *line) temp() op     { return l.v(lineTaps*lineTaps + lineTaps) }
func (l *line) scale() op    { return l.v(lineTaps*lineTaps + lineTaps + 1) }
func (l *line) shift() op    { return l.v(lineTaps*lineTaps + lineTaps + 2) }

func (l *line) allVectors() {
	ragged, done := l.label("ragged"), l.label("done")
	next := l.here("vector")
	l.branch(lineCols, imm(l.lanes()), "JLT", ragged)
	l.mask = whole
	l.vector()
	l.emit("ADDQ", imm(l.bytes), lineCol)
	l.emit("SUBQ", imm(l.lanes()), lineCols)
	l.jump("JNE", next)
	l.jump("JMP", done)
	l.ctx.Label(ragged)
	l.maskUpTo(lineCols)
	l.mask = masked
	l.vector()
	l.ctx.Label(done)
}

// vector computes the whole line for one vector of channels.
func (l *line) vector() {
	l.start()
	l.zero(l.sum(0))
	l.when(l.field("SkipFirst"), imm(0), func() { l.column(0) })
	l.emit("ADDQ", stepA, offsetA)
	if l.stride == 1 {
		l.begin(1)
		l.column(1, 0)
		l.emit("ADDQ", stepA, offsetA)
	}
	done := l.label("stored")
	l.emit("MOVQ", l.field("Rows"), count)
	l.emit("SUBQ", l.field("SkipLast"), count)
	last := l.label("last")
	l.jump("JEQ", last)
	next := l.here("place")
	l.emit("PREFETCHT1", at(ahead))
	l.emit("ADDQ", l.field("AheadStep"), ahead)
	l.result(true)
	l.emit("DECQ", count)
	l.jump("JNE", next)
	l.branch(l.field("SkipLast"), imm(0), "JEQ", done)
	l.ctx.Label(last)
	l.result(false)
	l.ctx.Label(done)
}

// start loads the weights, the scales and the shifts, and finds the first place.
func (l *line) start() {
	find := func(field string, to reg.GPPhysical) operand.Mem {
		l.emit("MOVQ", l.field(field), to)
		l.emit("ADDQ", lineCol, to)
		return at(to)
	}
	l.load(native, find("Scales", pointerB), l.mask, l.scale())
	l.load(native, find("Shifts", pointerB), l.mask, l.shift())
	find("B", pointerB)
	find("C", lineOut)
	find("A", rowOfA[0])
	for y := range l.height {
		for x := range lineTaps {
			l.load(native, at(pointerB), l.mask, l.weight(y, x))
			l.emit("ADDQ", l.field("BStep"), pointerB)
		}
		if y > 0 {
			l.emit("MOVQ", rowOfA[y-1], rowOfA[y])
			l.emit("ADDQ", l.field("ALine"), rowOfA[y])
		}
	}
	l.emit("MOVQ", l.field("AShift"), offsetA)
}

// begin hands the sum for tap 0 on to another tap, and starts a new one.
func (l *line) begin(tap int) {
	l.emit("VMOVAPS", l.sum(0), l.sum(tap))
	l.zero(l.sum(0))
}

// column adds the inputs at the current place to the sums for some taps.
func (l *line) column(taps ...int) {
	for y := range l.height {
		l.load(native, at(rowOfA[y]).Idx(offsetA, 1), l.mask, l.temp())
		for _, x := range taps {
			l.emit("VFMADD231P?", l.temp(), l.weight(y, x), l.sum(x))
		}
	}
}

// result completes the oldest sum, with its last tap or without, and stores it.
func (l *line) result(lastTap bool) {
	taps, result := []int{2, 1, 0}, l.sum(2)
	if l.stride == 2 {
		taps = []int{2, 0}
		l.begin(1)
		l.column(1)
		l.emit("ADDQ", stepA, offsetA)
	}
	if l.emit("VMOVAPS", l.sum(1), result); lastTap {
		if l.stride == 1 {
			l.begin(1)
		}
		l.column(taps...)
		l.emit("ADDQ", stepA, offsetA)
	}
	l.emit("VFMADD213P?", l.shift(), l.scale(), result)
	for i, bound := range []string{"VMAXP?", "VMINP?"} {
		l.broadcast(l.field("Bounds").Offset(8*i), l.temp())
		l.emit(bound, result, l.temp(), result) // in this order, which keeps a NaN in the result
	}
	l.store(result, l.mask, at(lineOut))
	l.emit("ADDQ", lineStepC, lineOut)
}
