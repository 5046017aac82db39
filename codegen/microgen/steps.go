package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The registers that walk the rows of C or of a step's operand.
var (
	walker = reg.RAX
	stride = reg.RBX
)

// startWalk points walker at the tile's first row in a matrix.
func (t *tile) startWalk(data, rowStride operand.Mem) {
	t.emit("MOVQ", rowStride, stride)
	t.emit("MOVQ", t.row, walker)
	t.emit("IMULQ", stride, walker)
	t.emit("ADDQ", data, walker)
}

func (t *tile) walk(row func(r int)) {
	for r := range t.rows {
		if r > 0 {
			t.emit("ADDQ", stride, walker)
		}
		row(r)
	}
}

// walkVectors visits the tile's place in a matrix.
func (t *tile) walkVectors(visit func(place operand.Mem, k mask, acc op)) {
	t.emit("MOVQ", t.field("Col"), reg.RCX)
	t.emit("LEAQ", at(walker).Idx(reg.RCX, uint8(t.element.size)), walker)
	t.walk(func(r int) {
		for v := range t.vectors {
			visit(at(walker).Offset(v*t.bytes), t.maskOf(v), t.acc(r, v))
		}
	})
}

// applySteps interprets the list of steps.
func (t *tile) applySteps() {
	done := t.label("finished")
	t.emit("MOVQ", t.field("Steps"), cursor)
	t.branch(cursor, t.endSteps, "JEQ", done)
	next := t.here("next")
	t.emit("MOVQ", ofStep("Op"), reg.RCX)
	step := func(name string, body func(instruction string), instruction string) {
		t.when(reg.RCX, constant(name), func() {
			body(instruction)
			t.emit("ADDQ", symbol("$Step__size"), cursor)
			t.branch(cursor, t.endSteps, "JNE", next)
			t.jump("JMP", done)
		})
	}
	if t.element.integer != "" {
		step("Add", t.byElement, "VPADD"+t.element.integer)
	} else { // the commonest first
		step("AtLeast", t.bound, "VMAXP?")
		step("Add", t.byElement, "VADDP?")
		step("Affine", t.affine, "VFMADD213P?")
		step("AtMost", t.bound, "VMINP?")
		step("Mul", t.byElement, "VMULP?")
		step("Shift", t.byRow, "VADDP?")
		step("Scale", t.byRow, "VMULP?")
		step("Divide", t.byRow, "VDIVP?")
		step("Div", t.byElement, "VDIVP?")
		step("Max", t.greater, "")
	}
	t.ctx.Label(done)
}

// ofStep is a field of the current step.
func ofStep(name string) operand.Mem { return member("Step", name, cursor) }

func (t *tile) byElement(instruction string) {
	t.startWalk(ofStep("Data"), ofStep("Row"))
	t.walkVectors(func(place operand.Mem, k mask, acc op) {
		t.emit(instruction, t.source(place, k, t.temp()), acc, acc)
	})
}

func (t *tile) greater(string) {
	t.startWalk(ofStep("Data"), ofStep("Row"))
	t.walkVectors(func(place operand.Mem, k mask, acc op) {
		t.load(native, place, k, t.temp())
		t.greatest(t.temp(), acc)
	})
}

func (t *tile) byRow(instruction string) {
	t.startWalk(ofStep("Data"), ofStep("Row"))
	t.walk(func(r int) {
		t.broadcast(at(walker), t.temp())
		for v := range t.vectors {
			t.emit(instruction, t.temp(), t.acc(r, v), t.acc(r, v))
		}
	})
}

func (t *tile) bound(instruction string) {
	t.emit("MOVQ", ofStep("Data"), walker)
	t.broadcast(at(walker), t.temp())
	t.eachAcc(func(acc op) { t.emit(instruction, acc, t.temp(), acc) }) // in this order, which keeps a NaN in acc
}

func (t *tile) affine(instruction string) {
	scales, shifts := reg.RAX, reg.RBX
	t.emit("MOVQ", ofStep("Data"), scales)
	t.emit("MOVQ", ofStep("Shifts"), shifts)
	t.emit("MOVQ", t.field("Col"), reg.RCX)
	for v := range t.vectors {
		t.load(native, at(scales).Idx(reg.RCX, uint8(t.element.size)).Offset(v*t.bytes), t.maskOf(v), t.b(0))
		t.load(native, at(shifts).Idx(reg.RCX, uint8(t.element.size)).Offset(v*t.bytes), t.maskOf(v), t.temp())
		for r := range t.rows {
			t.emit(instruction, t.temp(), t.b(0), t.acc(r, v))
		}
	}
}

func (t *tile) storeRows() {
	t.startWalk(t.field("C"), t.field("CRow"))
	t.emit("SUBQ", t.field("CSkipped"), walker)
	stored := t.label("stored")
	if t.hasPairs() {
		t.when(t.field("CFormat"), constant(bfloat16), func() {
			t.emit("MOVQ", t.field("Col"), reg.RCX)
			t.walk(func(r int) {
				for v := range t.vectors {
					t.storeNarrow(r*t.vectors+v, t.maskOf(v), at(walker).Idx(reg.RCX, 2).Offset(v*t.span(bfloat16)))
				}
			})
			t.jump("JMP", stored)
		})
	}
	if t.instructionSet == avx2 { // whose masked stores are very slow on AMD's older processors
		t.when(t.tail, imm(t.lanes()), func() {
			t.walkVectors(func(place operand.Mem, _ mask, acc op) { t.store(acc, whole, place) })
			t.jump("JMP", stored)
		})
	}
	t.walkVectors(func(place operand.Mem, k mask, acc op) { t.store(acc, k, place) })
	t.ctx.Label(stored)
}
