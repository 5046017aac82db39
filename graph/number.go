package graph

import (
	"crypto/sha256"
	"slices"

	"github.com/aten/aten/backend"
)

// number takes out the steps whose results are the same in every run, which become the
// recipes of fixed buffers, and the maps and reductions that repeat an earlier one.
func (t *trace) number() {
	t.markVarying()
	known := map[digest]*buffer{}
	variables := 0
	vary := func(b *buffer) {
		variables++
		b.id = unique(ofVariable, variables)
	}
	for _, s := range t.steps {
		for o := range s.operands {
			if b := bufferOf(o); b.kind != fixed && s.varies {
				vary(b)
			}
		}
	}
	var text []byte
	eachStep(t.steps, func(s *step) {
		if s.varies && !isPure(s) {
			for _, o := range s.written {
				vary(bufferOf(o))
			}
			return
		}
		text = appendJob(text[:0], s)
		id := digest(sha256.Sum256(text))
		switch out := bufferOf(s.written[0]); {
		case !s.varies:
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
	read := s.read
	s.edit(func() {
		for _, o := range read {
			if o.Block == old {
				o.Block = b
			}
		}
	})
}

// markVarying marks all steps but those that depend on nothing but fixed buffers, and whose results are complete when
// they are read.
func (t *trace) markVarying() {
	var queue []*step
	varying := make(map[*buffer]bool, len(t.steps))
	vary := func(b *buffer) {
		if !varying[b] {
			varying[b], queue = true, append(append(queue, b.readers...), b.writers...)
		}
	}
	eachStep(t.steps, func(s *step) {
		if s.varies = false; !mayBeConstant(s) {
			queue = append(queue, s)
		}
		for _, o := range s.read {
			// Only a step that updates a buffer may read it before its last write.
			if b := bufferOf(o); !s.writes(b) && b.writtenAfter(s) {
				vary(b)
			}
		}
	})
	for len(queue) > 0 {
		s := queue[len(queue)-1]
		if queue = queue[:len(queue)-1]; !s.varies {
			s.varies = true
			for _, o := range s.written {
				vary(bufferOf(o))
			}
		}
	}
}

// mayBeConstant reports whether s could be part of a recipe, if what it reads is fixed.
func mayBeConstant(s *step) bool {
	return !slices.ContainsFunc(s.read, isOutside) && !slices.ContainsFunc(s.written, func(o *backend.Operand) bool {
		b := bufferOf(o)
		return isOutside(o) || len(b.writers) > 1 && len(s.written) > 1 || canFail(s.job) && len(b.readers) == 0
	})
}

// isOutside reports whether o's memory belongs to the caller, and so differs from run to run.
func isOutside(o *backend.Operand) bool {
	return bufferOf(o).kind != temporary && bufferOf(o).kind != fixed
}

// fold takes s, which has the given digest, out of the trace and into the recipes of what it writes.
func fold(s *step, id digest) {
	folded := newStep(s.job, s.node, s.op)
	s.set(nil)
	for i, o := range folded.written {
		b := bufferOf(o)
		if b.kind, b.id = fixed, id.part(i); b.recipe == nil {
			b.recipe = new(recipe)
		}
		b.recipe.steps = append(b.recipe.steps, folded)
	}
	folded.countUses(1)
}
