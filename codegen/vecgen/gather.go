package main

import (
	"fmt"

	"github.com/aten/aten/tensor"
)

// gathers describes the routines that read a table b at the Int64 offsets in a. Their argument c
// points to integers, of which the first two are the least and the greatest offset that they may read from.
func gathers() []routine {
	routines := []routine{{
		name: "gatherNear", entry: "gatherNear", signature: pointwise, widest: i64.Size(), unroll: 1,
		body: gatherNear, fits: (*instructionSet).isWide,
	}}
	for _, t := range []tensor.DType{f16, bf16, f32} {
		routines = append(routines, routine{
			name: "sumRows" + goNames[t], entry: fmt.Sprintf("sumRows[tensor.%s]", goNames[t]),
			signature: pointwise, widest: f32.Size(), unroll: 4, body: sumRows(t),
		})
	}
	return routines
}

// setting loads one of the integers that c points to.
func (k *kernel) setting(i int) gp {
	r := k.argument("c")
	k.loadInt(r, at(r).Offset(i*i64.Size()))
	return r
}

// gatherNear stores the 4-byte element at each offset, for as long as those of a turn lie
// within the register that starts one element before the first. It leaves a partial turn.
func gatherNear(k *kernel) {
	dst, offsets, table := k.argument("dst"), k.argument("a"), k.argument("b")
	least, greatest := k.setting(0), k.setting(1)
	k.left = k.argument("n")
	k.branch(k.left, less, imm(k.lanes), bailOut)
	k.repeat(k.left, atLeast, imm(k.lanes), func() {
		from := k.GP64()
		k.loadInt(from, at(offsets))
		k.subInt(from, imm(1))
		k.branch(from, less, least, bailOut)
		k.branch(from, greater, greatest, bailOut)
		within := k.read(at(offsets), i64, k.bytes).sub(k.broadcast(at(offsets), i64)).plus(1)
		k.bail(within.and(within.pattern(^uint64(2*k.lanes - 1))).isNot(0))
		k.scaleInt(from, i32.Size())
		k.addInt(from, table)
		k.write(at(dst), k.wide().permute(at(from), within.to(i32)), k.lanes*i32.Size())
		k.addInt(dst, imm(k.lanes*i32.Size()))
		k.addInt(offsets, imm(k.bytes))
		k.subInt(k.left, imm(k.lanes))
	})
	k.place(bailOut)
	k.storeInt(k.parameter("left"), k.left)
}

// sumRows is vec.RowSum.Run, with the weights in d. The other integers of c are the number of terms, and the bytes from
// one offset and from one weight to the next. It asks for the rows whose offsets lie uniform bytes further on.
// It stops at a row that lies only partly within the limits.
func sumRows(t tensor.DType) func(*kernel) {
	return func(k *kernel) {
		dst, table := k.stream("dst", f32), k.stream("b", t)
		least, greatest, offsetStep, ahead := k.setting(0), k.setting(1), k.setting(3), k.argument("uniform")
		k.sweep(k.argument("n"), []*stream{dst, table}, func() {
			if k.tail != nil {
				k.tailMask(f32) // now, since the store needs it even if no row is loaded
			}
			sums, offsets, weights := k.variables(k.parts, summing.start(k, f32)), k.argument("a"), k.argument("d")
			k.times(k.setting(2), func() {
				row, weight := &stream{t: t, cursor: k.GP64()}, k.broadcast(at(weights), t).to(f32)
				add := func(term func() value) {
					k.each(func() { sums[k.part].assign(term().mulAdd(weight, sums[k.part])) })
				}
				below, above := k.newLabel("below"), k.newLabel("above")
				outside, next := k.newLabel("outside"), k.newLabel("next")
				coming := &stream{t: t, cursor: k.integer(offsets)}
				k.addInt(coming.cursor, ahead)
				k.loadInt(coming.cursor, at(coming.cursor))
				k.scaleInt(coming.cursor, t.Size())
				k.addInt(coming.cursor, table.cursor)
				k.each(func() { k.prefetch(k.address(coming)) })

				k.loadInt(row.cursor, at(offsets))
				k.branch(row.cursor, less, least, below)
				k.branch(row.cursor, greater, greatest, above)
				k.scaleInt(row.cursor, t.Size())
				k.addInt(row.cursor, table.cursor)
				add(func() value { return k.load(row).to(f32) })
				k.jump(next)

				k.place(below)
				k.addInt(row.cursor, k.argument("n"))
				k.branch(row.cursor, greater, least, bailOut)
				k.jump(outside)
				k.place(above)
				k.subInt(row.cursor, k.argument("n"))
				k.branch(row.cursor, less, greatest, bailOut)
				k.place(outside)
				add(func() value { return weight.number(0) })

				k.place(next)
				k.addInt(offsets, offsetStep)
				k.addInt(weights, k.setting(4))
			})
			k.each(func() { k.store(dst, sums[k.part]) })
		})
		k.setInt(k.left, imm(0))
		k.place(bailOut)
		k.storeInt(k.parameter("left"), k.left)
	}
}
