package main

import (
	"fmt"
	"math"

	"github.com/aten/aten/tensor"
)

// A combiner is a backend.Combiner. Its function takes the running result second.
type combiner struct {
	name     string
	combine  func(next, running value) value
	identity float64
}

var (
	summing    = combiner{"Sum", value.add, 0}
	maximizing = combiner{"Max", value.max, math.Inf(-1)}
	combiners  = []combiner{summing, {"Prod", value.mul, 1}, maximizing, {"Min", value.min, math.Inf(1)}}
)

// start returns the value of a type that changes nothing when it is combined.
func (c combiner) start(k *kernel, t tensor.DType) value {
	least, greatest := t.Limits()
	switch {
	case t.IsInt() && c.identity < 0:
		return k.constant(t, least)
	case t.IsInt() && c.identity > 1:
		return k.constant(t, greatest)
	}
	return k.constant(t, tensor.FloatScalar(c.identity))
}

// reductions describes the routines that combine elements along rows or down columns.
func reductions() (routines []routine) {
	put := func(name, entry string, t tensor.DType, widest, unroll int, body func(*kernel)) {
		routines = append(routines, routine{
			name: name + goNames[t], entry: fmt.Sprintf("%s[tensor.%s]", entry, goNames[t]),
			signature: grid, widest: widest, unroll: unroll, body: body,
		})
	}
	for _, c := range combiners {
		place := func(table, axis string) string { return fmt.Sprintf("%s[%s][backend.%s]", table, axis, c.name) }
		for _, t := range []tensor.DType{u8, i32, i64, f16, bf16, f32, f64} {
			size := t.Wide().Size()
			put("row"+c.name, place("folds", "Rows"), t, size, 4, foldRows(c, t, false))
			put("column"+c.name, place("folds", "Columns"), t, size, 4, foldColumns(c, t, false))
			if math.IsInf(c.identity, 0) && t != u8 {
				put("rowArg"+c.name, place("indexedFolds", "Rows"), t, size, 2, foldRows(c, t, true))
				put("columnArg"+c.name, place("indexedFolds", "Columns"), t, size, 2, foldColumns(c, t, true))
			}
		}
		for _, t := range []tensor.DType{i32, i64, f32, f64} {
			size := carryOf(t).Size()
			put("rowScan"+c.name, place("scans", "Rows"), t, size, 1, scanRows(c, t))
			put("columnScan"+c.name, place("scans", "Columns"), t, size, 2, scanColumns(c, t))
		}
	}
	for _, t := range []tensor.DType{f32, f64} {
		put("softmax", "softmax", t, t.Size(), 4, softmax(t, false))
		put("logSoftmax", "logSoftmax", t, t.Size(), 4, softmax(t, true))
		put("moments", "moments", t, t.Size(), 4, moments(t, true))
		put("squares", "squares", t, t.Size(), 4, moments(t, false))
	}
	return routines
}

// stride loads an argument that counts elements of s, and returns it in bytes.
func (k *kernel) stride(argument string, s *stream) gp {
	r := k.argument(argument)
	k.scaleInt(r, s.t.Size())
	return r
}

// append stores one lane of v at the start of s, and moves that on.
func (k *kernel) append(s *stream, v value) {
	k.write(at(s.start), v.to(s.t), s.t.Size())
	k.addInt(s.start, imm(s.t.Size()))
}

// variables returns a register for each vector of a turn.
func (k *kernel) variables(n int, start value) []value {
	registers := make([]value, n)
	for i := range registers {
		registers[i] = start.variable()
	}
	return registers
}

// fold returns, in every lane, the combination of what term gives for each vector of a row.
func (k *kernel) fold(c combiner, t tensor.DType, n gp, streams []*stream, term func() value) value {
	running := k.variables(k.unroll, c.start(k, t))
	k.sweep(n, streams, func() {
		k.each(func() { running[k.part].assign(c.combine(k.padded(term(), c.start(k, t)), running[k.part])) })
	})
	for ; len(running) > 1; running = running[2:] {
		running = append(running, c.combine(running[0], running[1]))
	}
	return running[0].across(c.combine)
}

// Positions are counted in floats, whose minimum every target has.
var earliest = combiner{combine: value.lower, identity: math.Inf(1)}

// positionOf returns position where x is the extreme that was found, and infinity elsewhere.
func positionOf(x, extreme, position value) value {
	found := x.eq(extreme)
	if x.t.IsFloat() {
		found = found.or(x.isNaN())
	}
	return found.choose(position, position.number(earliest.identity))
}

func foldRows(c combiner, t tensor.DType, indexed bool) func(*kernel) {
	return func(k *kernel) {
		wide, counter := t.Wide(), floatOf[t.Wide().Size()]
		dst, indices, src := k.stream("dst", wide), k.stream("aux", i32), k.stream("src", t)
		cols, stride := k.argument("cols"), k.stride("srcStride", src)
		k.times(k.argument("rows"), func() {
			result := k.fold(c, wide, cols, []*stream{src}, func() value { return k.load(src).to(wide) })
			k.append(dst, result)
			if indexed {
				// Counting down from the end of the row takes no register that the vectors of a turn would share.
				lanes := k.laneNumbers(counter)
				first := k.fold(earliest, counter, cols, []*stream{src}, func() value {
					position := lanes.plus(float64(k.part * k.lanes)).sub(k.broadcastInt32(k.left).to(counter))
					return positionOf(k.load(src).to(wide), result, position)
				})
				k.append(indices, first.add(k.broadcastInt32(cols).to(counter)))
			}
			k.addInt(src.start, stride)
		})
	}
}

// columnsAhead is how many bytes further along its rows a fold of columns asks for memory.
const columnsAhead = 512

func foldColumns(c combiner, t tensor.DType, indexed bool) func(*kernel) {
	return func(k *kernel) {
		wide, counter := t.Wide(), floatOf[t.Wide().Size()]
		dst, indices, src := k.stream("dst", wide), k.stream("aux", i32), k.stream("src", t)
		streams, stride := []*stream{dst, src}, k.stride("srcStride", src)
		if indexed {
			streams = append(streams, indices)
		}
		// down combines what term gives for each row.
		down := func(c combiner, t tensor.DType, term func(x value) value, next func()) []value {
			running, row := k.variables(k.parts, c.start(k, t)), &stream{t: src.t, cursor: k.integer(src.cursor)}
			k.times(k.argument("rows"), func() {
				k.each(func() {
					if k.parts == k.unroll { // the processor does not follow so many rows by itself
						k.prefetch(k.address(row).Offset(columnsAhead))
					}
					running[k.part].assign(c.combine(term(k.load(row).to(wide)), running[k.part]))
				})
				k.addInt(row.cursor, stride)
				next()
			})
			return running
		}
		k.sweep(k.argument("cols"), streams, func() {
			results := down(c, wide, func(x value) value { return x }, func() {})
			k.each(func() { k.store(dst, results[k.part]) })
			if indexed {
				position := summing.start(k, counter).variable()
				found := down(earliest, counter,
					func(x value) value { return positionOf(x, results[k.part], position) },
					func() { position.assign(position.plus(1)) })
				k.each(func() { k.store(indices, found[k.part]) })
			}
		})
	}
}

// carryOf returns the type in which a scan accumulates.
func carryOf(t tensor.DType) tensor.DType {
	if t.IsFloat() {
		return f64
	}
	return t
}

// eachRow runs body for each row of a vec.Grid that writes as many elements as it reads.
func (k *kernel) eachRow(t tensor.DType, body func(dst, src *stream, cols gp)) {
	dst, src, cols := k.stream("dst", t), k.stream("src", t), k.argument("cols")
	k.times(k.argument("rows"), func() {
		body(dst, src, cols)
		k.addInt(dst.start, k.stride("dstStride", dst))
		k.addInt(src.start, k.stride("srcStride", src))
	})
}

// scanRows doubles the groups of lanes in which it knows each prefix and the total, until there is one group.
func scanRows(c combiner, t tensor.DType) func(*kernel) {
	return func(k *kernel) {
		carries := k.stream("aux", carryOf(t))
		var upperHalves []mask
		for group := 1; group < k.lanes; group *= 2 {
			upperHalves = append(upperHalves, k.laneNumbers(intOf[carries.t.Size()]).hasBit(uint64(group)))
		}
		k.eachRow(t, func(dst, src *stream, cols gp) {
			carry := k.broadcast(at(carries.start), carries.t)
			k.sweep(cols, []*stream{dst, src}, func() {
				k.each(func() {
					prefix := k.padded(k.load(src).to(carry.t), c.start(k, carry.t))
					total := prefix
					for i, upper := range upperHalves {
						other := k.swap(total, carry.t.Size()<<i)
						prefix, total = upper.choose(c.combine(prefix, other), prefix), c.combine(total, other)
					}
					k.store(dst, c.combine(prefix, carry))
					carry.assign(c.combine(total, carry))
				})
			})
			k.append(carries, carry)
		})
	}
}

func scanColumns(c combiner, t tensor.DType) func(*kernel) {
	return func(k *kernel) {
		k.eachRow(t, func(dst, src *stream, cols gp) {
			carries := k.stream("aux", carryOf(t))
			k.sweep(cols, []*stream{dst, src, carries}, func() {
				k.each(func() {
					carry := c.combine(k.load(src).to(carries.t), k.load(carries))
					k.store(carries, carry)
					k.store(dst, carry)
				})
			})
		})
	}
}

func softmax(t tensor.DType, log bool) func(*kernel) {
	// A NaN need not survive the maximum, since it spoils the sum.
	highest := combiner{combine: value.higher, identity: maximizing.identity}
	return func(k *kernel) {
		k.eachRow(t, func(dst, src *stream, cols gp) {
			top := k.fold(highest, t, cols, []*stream{src}, func() value { return k.load(src) })
			next := &stream{t: t, start: k.stride("srcStride", src)}
			k.addInt(next.start, src.start)
			sum := k.fold(summing, t, cols, []*stream{dst, src, next}, func() value {
				k.prefetch(k.address(next))
				e := exp(k.load(src).sub(top))
				if !log {
					k.store(dst, e)
				}
				return e
			})
			if log {
				e, l := logParts(sum)
				logSum := sum.isNaN().choose(sum, sum.number(math.Ln2).mulAdd(e, l))
				k.sweep(cols, []*stream{dst, src}, func() {
					k.each(func() { k.store(dst, k.load(src).sub(top).sub(logSum)) })
				})
				return
			}
			share := sum.number(1).div(sum)
			k.sweep(cols, []*stream{dst}, func() { k.each(func() { k.store(dst, k.load(dst).mul(share)) }) })
		})
	}
}

func moments(t tensor.DType, centred bool) func(*kernel) {
	return func(k *kernel) {
		means, squares, src := k.stream("dst", t), k.stream("aux", t), k.stream("src", t)
		cols, stride := k.argument("cols"), k.stride("srcStride", src)
		k.times(k.argument("rows"), func() {
			mean := summing.start(k, t)
			if centred {
				// Differences from the first element lose nothing to a large mean.
				first := k.broadcast(at(src.start), t)
				mean = k.fold(summing, t, cols, []*stream{src}, func() value { return k.load(src).sub(first) })
				mean = mean.div(k.broadcastInt32(cols).to(t)).add(first)
			}
			k.append(means, mean)
			k.append(squares, k.fold(summing, t, cols, []*stream{src}, func() value {
				deviation := k.load(src)
				if centred {
					deviation = deviation.sub(mean)
				}
				return deviation.mul(deviation)
			}))
			k.addInt(src.start, stride)
		})
	}
}
