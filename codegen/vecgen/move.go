package main

import (
	"fmt"
	"math/bits"

	"github.com/aten/aten/tensor"
)

// moves describes the routines that rearrange elements without looking at them.
func moves() []routine {
	routines := []routine{
		{name: "copyRows", entry: "copyRows", body: moveRows(i8, copying)},
		{name: "gatherRows", entry: "gatherRows", body: moveRows(i8, gathering)},
		{name: "prefetch", entry: "prefetch", body: prefetchBytes},
		{name: "stream", entry: "stream", body: streamOut, fits: (*instructionSet).isWide},
		{name: "fence", entry: "fence", body: func(k *kernel) { k.wide().fence() }, fits: (*instructionSet).isWide},
	}
	for _, t := range []tensor.DType{i8, i16, i32} {
		size := t.Size()
		routines = append(routines, routine{
			name: fmt.Sprint("interleave", size), entry: fmt.Sprintf("interleave[%d]", size), body: interleave(t),
		})
	}
	for _, t := range []tensor.DType{i8, i16, i32, i64} {
		size := t.Size()
		routines = append(routines, routine{
			name: fmt.Sprint("fillRows", size), entry: fmt.Sprintf("fillRows[%d]", size), body: moveRows(t, filling),
		}, routine{
			name: fmt.Sprint("reverseRows", size), entry: fmt.Sprintf("reverseRows[%d]", size), body: reverseRows(t),
		})
		for _, bytes := range []int{16, 32, 64} {
			side := bytes / size
			routines = append(routines, routine{
				name:  fmt.Sprintf("transpose%dBy%d", size, side),
				entry: fmt.Sprintf("transposes[%d][%d]", size, bits.TrailingZeros(uint(side))),
				body:  transpose(t, side),
				fits:  func(set *instructionSet) bool { return bytes <= set.bytes && side < set.registers },
			})
		}
	}
	for i := range routines {
		routines[i].signature, routines[i].widest, routines[i].unroll = grid, 1, 1
	}
	return routines
}

// cover calls body with positions that are piece apart, up to a last one that
// overlaps the one before as far as it takes to end at length.
func (k *kernel) cover(length gp, piece int, body func(position gp)) {
	position, last := k.integer(imm(-piece)), k.integer(length)
	k.subInt(last, imm(piece))
	k.repeat(position, less, last, func() {
		k.addInt(position, imm(piece))
		k.when(position, greater, last, func() { k.setInt(position, last) })
		body(position)
	})
}

// A rowSource says what moveRows writes in each row.
type rowSource uint8

const (
	copying   rowSource = iota // that row of src
	filling                    // copies of its first element
	gathering                  // what lies as many bytes after it as the next Int64 in aux says
)

// moveRows writes rows in the widest pieces that fit in one.
func moveRows(t tensor.DType, source rowSource) func(*kernel) {
	return func(k *kernel) {
		length, done := k.stride("cols", &stream{t: t}), k.newLabel("done")
		offsets := k.argument("aux")
		for piece := k.bytes; piece >= t.Size(); piece /= 2 {
			k.when(length, atLeast, imm(piece), func() {
				k.eachRow(t, func(dst, src *stream, _ gp) {
					to, from := k.integer(dst.start), k.integer(src.start)
					next := func() value { return k.read(at(from), t, piece) }
					switch source {
					case filling:
						v := k.broadcast(at(from), t)
						next = func() value { return v }
					case gathering:
						offset := k.GP64()
						k.loadInt(offset, at(offsets))
						k.addInt(from, offset)
						k.addInt(offsets, imm(i64.Size()))
					}
					left := k.integer(length)
					k.repeat(left, greater, imm(piece), func() {
						k.write(at(to), next(), piece)
						k.addInt(to, imm(piece))
						k.addInt(from, imm(piece))
						k.subInt(left, imm(piece))
					})
					k.subInt(left, imm(piece)) // the last piece ends with the row
					k.addInt(to, left)
					k.addInt(from, left)
					k.write(at(to), next(), piece)
				})
				k.jump(done)
			})
		}
		k.place(done)
	}
}

// reverseRows copies rows of at least a vector, in which each element of src lies before the last.
func reverseRows(t tensor.DType) func(*kernel) {
	return func(k *kernel) {
		// The processor is slow to notice each backward run, so the next row is asked for along with this one.
		ahead := k.stride("srcStride", &stream{t: t})
		k.when(k.argument("rows"), equal, imm(1), func() { k.setInt(ahead, imm(0)) })
		k.eachRow(t, func(dst, src *stream, _ gp) {
			k.cover(k.stride("cols", dst), k.bytes, func(position gp) {
				to, from := k.integer(dst.start), k.integer(src.start)
				k.addInt(to, position)
				k.subInt(from, position)
				v := k.read(at(from).Offset(t.Size()-k.bytes), i8, k.bytes)
				k.addInt(from, ahead)
				k.prefetch(at(from))
				for bytes := k.bytes / 2; bytes >= max(t.Size(), 4); bytes /= 2 {
					v = k.swap(v, bytes)
				}
				for bytes := 2; bytes >= t.Size(); bytes /= 2 {
					k.lanes = k.bytes / (2 * bytes)
					v = v.as(intOf[2*bytes])
					v = v.up(8 * bytes).or(v.down(8 * bytes))
				}
				k.write(at(to), v, k.bytes)
			})
		})
	}
}

// interleave stores the elements of two rows in turns, as the halves of integers twice their size.
func interleave(t tensor.DType) func(*kernel) {
	return func(k *kernel) {
		pair := intOf[2*t.Size()]
		k.lanes = k.bytes / pair.Size()
		dst, first, second := k.stream("dst", pair), k.stream("src", t), k.stream("aux", t)
		k.sweep(k.argument("cols"), []*stream{dst, first, second}, func() {
			k.each(func() {
				low, high := k.load(first).to(pair), k.load(second).to(pair)
				k.store(dst, low.up(8*t.Size()).down(8*t.Size()).or(high.up(8*t.Size())))
			})
		})
	}
}

// prefetchBytes asks for the cols bytes that lie srcStride after src. They need not exist.
func prefetchBytes(k *kernel) {
	const line = 64
	from, left := k.argument("src"), k.argument("cols")
	k.addInt(from, k.argument("srcStride"))
	k.repeat(left, greater, imm(0), func() {
		k.prefetch(at(from))
		k.addInt(from, imm(line))
		k.subInt(left, imm(line))
	})
}

// streamOut copies rows of whole vectors to aligned memory, past the cache.
func streamOut(k *kernel) {
	k.eachRow(i8, func(dst, src *stream, cols gp) {
		to, from, left := k.integer(dst.start), k.integer(src.start), k.integer(cols)
		k.repeat(left, greater, imm(0), func() {
			k.wide().writeAround(at(to), k.read(at(from), i8, k.bytes))
			k.addInt(to, imm(k.bytes))
			k.addInt(from, imm(k.bytes))
			k.subInt(left, imm(k.bytes))
		})
	})
}

// transpose stores element [c][r] of src as element [r][c] of dst, in squares of a side that neither size is below.
func transpose(t tensor.DType, side int) func(*kernel) {
	return func(k *kernel) {
		k.lanes = side
		dst, src := k.stream("dst", t), k.stream("src", t)
		dstStride, srcStride := k.stride("dstStride", dst), k.stride("srcStride", src)
		corner := func(s *stream, row, stride, col gp) gp {
			address, offset := k.integer(row), k.integer(col)
			k.mulInt(address, stride)
			k.scaleInt(offset, t.Size())
			k.addInt(address, offset)
			k.addInt(address, s.start)
			return address
		}
		k.cover(k.argument("rows"), side, func(r gp) {
			k.cover(k.argument("cols"), side, func(c gp) {
				square, from := make([]value, side), corner(src, c, srcStride, r)
				for i := range square {
					square[i] = k.read(at(from), t, side*t.Size())
					k.addInt(from, srcStride)
				}
				square = transposed(square)
				to := corner(dst, r, dstStride, c)
				for _, v := range square {
					k.write(at(to), v, v.bytes())
					k.addInt(to, dstStride)
				}
			})
		})
	}
}

// transposed transposes a square of vectors: first within each 16 bytes, and then those groups themselves.
func transposed(square []value) []value {
	k, side := square[0].k, len(square)
	small := 16 / square[0].t.Size()
	groups := side / small
	for range bits.TrailingZeros(uint(small)) {
		next := make([]value, 0, side)
		for base := 0; base < side; base += small {
			for i := range small / 2 {
				a, b := square[base+i], square[base+i+small/2]
				next = append(next, k.zip(a, b, false), k.zip(a, b, true))
			}
		}
		square = next
	}
	for range bits.TrailingZeros(uint(groups)) {
		next := make([]value, side)
		for g := range groups / 2 {
			for i := range small {
				a, b := square[2*g*small+i], square[(2*g+1)*small+i]
				next[g*small+i] = k.wide().unzip(a, b, false)
				next[(g+groups/2)*small+i] = k.wide().unzip(a, b, true)
			}
		}
		square = next
	}
	return square
}
