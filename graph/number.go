package graph

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/aten/aten/backend"
)

// A digest names data by how it is computed, so it is the same in every trace that has that data.
type digest [sha256.Size]byte

// part returns the digest of the i-th thing that d stands for.
func (d digest) part(i int) digest {
	var room [sha256.Size + binary.MaxVarintLen64]byte
	return sha256.Sum256(binary.AppendVarint(append(room[:0], d[:]...), int64(i)))
}

// unique returns a digest that no computation has.
func unique(family byte, n int) (d digest) {
	d[0] = family
	binary.LittleEndian.PutUint64(d[1:], uint64(n))
	return d
}

// Families of unique digests.
const (
	ofWeight = iota + 1
	ofVariable
)

// number takes out the steps whose results are the same in every run, which become the
// recipes of fixed buffers, and the maps and reductions that repeat an earlier one.
func (t *trace) number() {
	constant := t.constantSteps()
	known := map[digest]*buffer{}
	variables := 0
	vary := func(b *buffer) {
		variables++
		b.id = unique(ofVariable, variables)
	}
	for _, s := range t.steps {
		for o := range s.operands {
			if b := bufferOf(o); b.kind != fixed && !constant[s] {
				vary(b)
			}
		}
	}
	var text []byte
	eachStep(t.steps, func(s *step) {
		if !constant[s] && !isPure(s) {
			for _, o := range s.written {
				vary(bufferOf(o))
			}
			return
		}
		text = appendJob(text[:0], s)
		id := digest(sha256.Sum256(text))
		switch out := bufferOf(s.written[0]); {
		case constant[s]:
			fold(s, id)
		case known[id] == nil:
			known[id] = out
		default:
			for _, reader := range slices.Clone(out.readers) {
				reader.replace(out, known[id])
			}
			s.set(nil)
		}
	})
}

// isPure reports whether s maps or reduces, and is alone in writing all of a temporary that is read only later.
func isPure(s *step) bool {
	out := s.written[0]
	readers := bufferOf(out).readers
	return mapOf(s.job) != nil && len(s.written) == 1 && covers(out) && len(readers) > 0 &&
		!slices.ContainsFunc(readers, func(r *step) bool { return producer(out, r) != s })
}

// replace makes s read one buffer in the place of another.
func (s *step) replace(old, b *buffer) {
	job, read := s.job, s.read
	s.set(nil)
	for _, o := range read {
		if o.Block == old {
			o.Block = b
		}
	}
	s.set(job)
}

// constantSteps finds the steps that depend on nothing but fixed buffers, and whose results are complete when read.
func (t *trace) constantSteps() map[*step]bool {
	constant := make(map[*step]bool, len(t.steps))
	var queue []*step
	eachStep(t.steps, func(s *step) {
		constant[s] = !slices.ContainsFunc(s.read, isOutside) && !slices.ContainsFunc(s.written, isOutside)
		for _, o := range s.read {
			// Only a step that updates a buffer may read it before its last write.
			if b := bufferOf(o); !slices.Contains(b.writers, s) && writtenAfter(b, s) {
				queue = append(queue, b.writers...)
			}
		}
		for _, o := range s.written {
			if b := bufferOf(o); len(b.writers) > 1 && len(s.written) > 1 || canFail(s.job) && len(b.readers) == 0 {
				constant[s] = false
			}
		}
		if !constant[s] {
			queue, constant[s] = append(queue, s), true
		}
	})
	for len(queue) > 0 {
		s := queue[len(queue)-1]
		if queue = queue[:len(queue)-1]; constant[s] {
			constant[s] = false
			for _, o := range s.written {
				queue = append(append(queue, bufferOf(o).readers...), bufferOf(o).writers...)
			}
		}
	}
	return constant
}

// isOutside reports whether o's memory belongs to the caller, and so differs from run to run.
func isOutside(o *backend.Operand) bool {
	return bufferOf(o).kind != temporary && bufferOf(o).kind != fixed
}

func writtenAfter(b *buffer, s *step) bool {
	return slices.ContainsFunc(b.writers, func(w *step) bool { return w.at > s.at })
}

// fold takes s, which has the given digest, out of the trace and into the recipes of what it writes.
func fold(s *step, id digest) {
	folded := *s
	s.set(nil)
	for i, o := range folded.written {
		b := bufferOf(o)
		b.kind, b.id, b.recipe = fixed, id.part(i), append(b.recipe, &folded)
	}
}

// appendJob appends all that decides the results of s.
func appendJob(text []byte, s *step) []byte {
	if job, ok := s.job.(*backend.Reduce); ok {
		text = appendInts(text, int(job.Op), job.Kept, int(math.Float64bits(job.Divisor)))
	}
	if job := mapOf(s.job); job != nil {
		// Equal programs are one pointer, for the life of the process.
		text = binary.AppendUvarint(text, uint64(reflect.ValueOf(job.Program).Pointer()))
		for i, v := range job.Params {
			text = binary.AppendUvarint(text, v.Bits(job.Program.Params[i]))
		}
		read, written := operandsOf(s.job)
		for _, o := range append(read, written...) {
			text = appendInts(appendInts(appendInts(text, int(o.DType), o.Offset, o.Window), o.Sizes...), o.Strides...)
		}
	} else {
		bare := backend.Clone(s.job)
		read, written := operandsOf(bare)
		for _, o := range append(read, written...) {
			o.Block = nil
		}
		text = fmt.Appendf(text, "%T%[1]v", bare)
	}
	for _, o := range s.read {
		text = append(text, bufferOf(o).id[:]...)
	}
	for _, o := range s.written {
		b := bufferOf(o)
		if text = appendInts(text, b.size); len(b.recipe) > 0 {
			text = append(text, b.id[:]...)
		}
	}
	return text
}

func appendInts(text []byte, values ...int) []byte {
	text = binary.AppendUvarint(text, uint64(len(values)))
	for _, v := range values {
		text = binary.AppendVarint(text, int64(v))
	}
	return text
}
