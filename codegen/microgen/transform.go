package main

import (
	"math"
	"slices"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// stages are the matrices of micro's Stages. The entries of a row are 0, or else all ±1 or all ±½.
var stages = []struct {
	name   string
	matrix [][]float64
}{
	{"Inputs", [][]float64{{1, 0, -1, 0}, {0, 1, 1, 0}, {0, -1, 1, 0}, {0, 1, 0, -1}}},
	{"Weights", [][]float64{{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}}},
	{"Outputs", [][]float64{{1, 1, 1, 0}, {0, 1, -1, -1}}},
}

// A fan is registers that address up to four evenly spaced places.
type fan struct{ step, threeSteps reg.GPPhysical }

func (f fan) at(base reg.Register, i int) operand.Mem {
	return [...]operand.Mem{
		at(base), at(base).Idx(f.step, 1), at(base).Idx(f.step, 2), at(base).Idx(f.threeSteps, 1),
	}[i]
}

// The registers of the transform kernel. Each line of the array has one of the first four of rowOfA.
var (
	fromFan, toFan = fan{reg.R12, reg.R13}, fan{reg.R14, reg.R15}
	transformRow   = reg.RSI
	transformTo    = reg.RDX
)

// A transform emits the code for one line of one stage.
type transform struct {
	*machine
	down   []float64
	across [][]float64
}

// transform emits the routine behind micro.Kernels.Transform.
func (m *machine) transform() {
	m.routine("transform", "Transform")
	m.spreadFan(fromFan, "Across")
	m.spreadFan(toFan, "ToNext")
	m.emit("MOVQ", m.field("Cols"), reg.RAX)
	m.emit("ANDQ", imm(m.lanes()-1), reg.RAX)
	m.setMask(reg.RAX, reg.RBX)
	x, half := transform{machine: m}, math.Float64bits(0.5)
	if m.element == single {
		half = uint64(math.Float32bits(0.5))
	}
	m.emit("MOVQ", operand.U64(half), reg.RAX)
	m.emit("VMOVQ", reg.RAX, reg.X0)
	m.broadcast(reg.X0, x.half())
	m.emit("XORQ", transformRow, transformRow)
	for _, stage := range stages {
		m.when(m.field("Stage"), constant(stage.name), func() {
			x.down, x.across = []float64{1}, stage.matrix
			m.when(m.field("Line"), constant("Flat"), x.allRows)
			for line, down := range stage.matrix {
				x.down = down
				m.when(m.field("Line"), imm(line), x.allRows)
			}
		})
	}
	m.leave()
}

func (m *machine) spreadFan(f fan, field string) {
	m.emit("MOVQ", m.field(field), f.step)
	m.emit("LEAQ", f.at(f.step, 2), f.threeSteps)
}

// The first four vectors hold what is combined down each column of the array.
func (x *transform) result() op { return x.v(4) }
func (x *transform) temp() op   { return x.v(5) }
func (x *transform) half() op   { return x.v(6) }

func (x *transform) allRows() {
	nextRow, ragged, done := x.here("row"), x.label("ragged"), x.label("done")
	x.findRow()
	x.emit("MOVQ", x.field("Cols"), count)
	next := x.here("vector")
	x.branch(count, imm(x.lanes()), "JLT", ragged)
	x.vector(whole)
	for i, weight := range x.down {
		if weight != 0 {
			x.emit("ADDQ", imm(x.bytes), rowOfA[i])
		}
	}
	x.emit("ADDQ", imm(x.bytes), transformTo)
	x.emit("SUBQ", imm(x.lanes()), count)
	x.jump("JNE", next)
	x.jump("JMP", done)
	x.ctx.Label(ragged)
	x.vector(masked)
	x.ctx.Label(done)
	x.emit("INCQ", transformRow)
	x.branch(transformRow, x.field("Rows"), "JLT", nextRow)
}

// findRow points at the current row: in the first matrix of each line of the array, and in the first result.
func (x *transform) findRow() {
	listed := x.label("listed")
	x.emit("MOVQ", x.field("FromRow"), rowOfA[0])
	x.emit("IMULQ", transformRow, rowOfA[0])
	x.branch(x.field("Offsets").Offset(8), imm(0), "JEQ", listed)
	x.emit("MOVQ", x.field("Offsets"), reg.RAX)
	x.emit("MOVQ", at(reg.RAX).Idx(transformRow, 8), rowOfA[0])
	x.ctx.Label(listed)
	x.emit("ADDQ", x.field("From"), rowOfA[0])
	for i := 1; i < len(x.down); i++ {
		x.emit("MOVQ", rowOfA[i-1], rowOfA[i])
		x.emit("ADDQ", x.field("Down"), rowOfA[i])
	}
	x.emit("MOVQ", x.field("ToRow"), transformTo)
	x.emit("IMULQ", transformRow, transformTo)
	x.emit("ADDQ", x.field("To"), transformTo)
}

func (x *transform) vector(k mask) {
	for j := range x.across[0] {
		x.combine(x.down, x.v(j), func(i int) op { return x.source(fromFan.at(rowOfA[i], j), k, x.temp()) })
	}
	for i, weights := range x.across {
		x.combine(weights, x.result(), x.v)
		x.store(x.result(), k, toFan.at(transformTo, i))
	}
}

// combine sets sum to a weighted sum of terms.
func (x *transform) combine(weights []float64, sum op, term func(int) op) {
	first := slices.IndexFunc(weights, func(weight float64) bool { return weight > 0 })
	x.emit("VMOVUP?", term(first), sum)
	for i, weight := range weights {
		if weight < 0 {
			x.emit("VSUBP?", term(i), sum, sum)
		} else if weight > 0 && i != first {
			x.emit("VADDP?", term(i), sum, sum)
		}
	}
	if weights[first] != 1 {
		x.emit("VMULP?", x.half(), sum, sum)
	}
}
