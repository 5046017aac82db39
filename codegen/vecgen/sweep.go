package main

import (
	"bytes"
	"slices"

	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"

	"github.com/aten/aten/tensor"
)

// A stream is a run of elements in memory.
type stream struct {
	t      tensor.DType
	start  gp
	cursor gp // during a sweep
	step   gp // bytes in a turn of the main loop, if that is known only at run time
}

func (k *kernel) stream(argument string, t tensor.DType) *stream {
	return &stream{t: t, start: k.argument(argument)}
}

// sweep walks streams along n elements. It calls body for each loop that this takes: an unrolled one,
// one for whole vectors, and one for the rest. Within body, each says what to do with one vector.
func (k *kernel) sweep(n gp, streams []*stream, body func()) {
	k.left = k.integer(n)
	for _, s := range streams {
		s.cursor = k.integer(s.start)
	}
	loop := func(parts, least int) {
		k.parts = parts
		k.when(k.left, atLeast, imm(least), func() {
			k.repeat(k.left, atLeast, imm(least), func() {
				body()
				for _, s := range streams {
					if s.step != nil && parts == k.unroll {
						k.addInt(s.cursor, s.step)
					} else {
						k.addInt(s.cursor, imm(parts*k.lanes*s.t.Size()))
					}
				}
				k.subInt(k.left, imm(parts*k.lanes))
			})
		})
	}
	loop(k.unroll, k.unroll*k.lanes)
	if k.unroll > 1 {
		loop(1, k.lanes)
	}
	k.tail = map[int]mask{}
	loop(1, 1)
	k.tail = nil
}

// each emits f for every vector of a turn. It interleaves their instructions, so that their latencies overlap.
func (k *kernel) each(f func()) {
	parts := make([][]ir.Node, k.parts)
	for k.part = range parts {
		parts[k.part] = k.capture(f)
	}
	for i := range parts[0] {
		for _, part := range parts {
			k.code = append(k.code, part[i])
		}
	}
}

// address returns the place of the current vector of s.
func (k *kernel) address(s *stream) operand.Mem {
	return at(s.cursor).Offset(k.part * k.lanes * s.t.Size())
}

// tailMask returns the lanes that exist in a partial turn.
func (k *kernel) tailMask(t tensor.DType) mask {
	size := t.Size()
	if k.predicated {
		size = 0
	}
	if _, ok := k.tail[size]; !ok {
		k.tail[size] = k.firstLanes(k.left, t)
	}
	return k.tail[size]
}

// slidingMask reads the mask of the first n lanes from where, in a run of ones and then zeros, it starts.
func (k *kernel) slidingMask(n gp, t tensor.DType) mask {
	run := slices.Concat(bytes.Repeat([]byte{0xff}, k.bytes), make([]byte, k.bytes))
	address, back := k.addressOf(k.pool.bytes(run).Offset(k.bytes)), k.integer(n)
	k.scaleInt(back, t.Size())
	k.subInt(address, back)
	return mask{k: k, lanes: k.read(at(address), t, k.lanes*t.Size())}
}

// load reads the current vector of s. Lanes past the end hold zero.
func (k *kernel) load(s *stream) value {
	m := k.address(s)
	switch {
	case k.tail == nil:
	case s.t.Size() >= k.maskedFrom:
		return k.wide().readMasked(m, s.t, k.tailMask(s.t))
	default:
		m = at(k.scratch(k.bytes))
		k.write(m, summing.start(k, s.t), k.bytes)
		k.copyTail(m, k.address(s), s.t.Size())
	}
	return k.read(m, s.t, k.lanes*s.t.Size())
}

// store converts v, and writes it as the current vector of s.
func (k *kernel) store(s *stream, v value) {
	switch v = v.to(s.t); {
	case k.tail == nil:
		k.write(k.address(s), v, v.bytes())
	case s.t.Size() >= k.maskedFrom:
		k.wide().writeMasked(k.address(s), v, k.tailMask(s.t))
	default:
		staged := at(k.scratch(k.bytes))
		k.write(staged, v, v.bytes())
		k.copyTail(k.address(s), staged, s.t.Size())
	}
}

// copyTail copies the elements of a partial turn, one at a time.
func (k *kernel) copyTail(to, from operand.Mem, size int) {
	dst, src := k.addressOf(to), k.addressOf(from)
	k.times(k.integer(k.left), func() {
		k.copyElement(at(dst), at(src), size)
		k.addInt(dst, imm(size))
		k.addInt(src, imm(size))
	})
}

// padded returns v with filler in the lanes past the end.
func (k *kernel) padded(v, filler value) value {
	if k.tail == nil {
		return v
	}
	return k.tailMask(v.t).choose(v, filler)
}

// bailOut is where a pointwise routine returns the number of elements that it has not done.
const bailOut operand.LabelRef = "bail"

// bail leaves the current turn to the portable routine if m holds in any lane.
func (k *kernel) bail(m mask) { k.unbroken(func() { k.branchOnMask(m, true, bailOut) }) }

// rarely runs body if m holds in any lane.
func (k *kernel) rarely(m mask, body func()) {
	k.unbroken(func() {
		skip := k.newLabel("usual")
		k.branchOnMask(m, false, skip)
		body()
		k.place(skip)
	})
}

// mapping returns the body of a vec.Routine that stores f of its arguments, and then of some that are always uniform.
func mapping(dst tensor.DType, args, scalars []tensor.DType, f func(args []value) value) func(*kernel) {
	return func(k *kernel) {
		out, uniform := k.stream("dst", dst), k.argument("uniform")
		var in []*stream
		for i, t := range args {
			in = append(in, k.stream(k.signature.pointers[1+i], t))
			k.allowUniform(in[i], uniform, i)
		}
		var uniforms []value
		for i, t := range scalars {
			uniforms = append(uniforms, k.broadcast(at(k.argument(k.signature.pointers[1+len(args)+i])), t))
		}
		k.sweep(k.argument("n"), append([]*stream{out}, in...), func() {
			k.each(func() {
				var values []value
				for _, s := range in {
					values = append(values, k.load(s))
				}
				k.store(out, f(append(values, uniforms...)))
			})
		})
		k.setInt(k.left, imm(0))
		k.place(bailOut)
		k.storeInt(k.parameter("left"), k.left)
	}
}

// allowUniform makes s repeat its first element if a bit of flags is set: it then reads
// a turn's worth of copies from the frame, and the main loop does not advance it.
func (k *kernel) allowUniform(s *stream, flags gp, bit int) {
	turn := k.unroll * k.lanes * s.t.Size()
	s.step = k.integer(imm(turn))
	flag := k.integer(flags)
	k.andInt(flag, 1<<bit)
	k.when(flag, notEqual, imm(0), func() {
		v := k.broadcast(at(s.start), s.t)
		k.setInt(s.start, k.scratch(turn))
		for offset := 0; offset < turn; offset += k.bytes {
			k.write(at(s.start).Offset(offset), v, min(turn, k.bytes))
		}
		k.setInt(s.step, imm(0))
	})
}
