package graph

import (
	"slices"

	"github.com/aten/aten/backend"
)

// This file drops copies, by having their readers read the source or the writers of that write the destination.

// copyOf returns the two operands of a step that only moves elements, and nil for any other.
func copyOf(s *step) (from, to *backend.Operand) {
	if job := s.pointwise(); job != nil && job.Program.IsCopy() {
		return &job.In[0], &job.Out[0]
	}
	return nil, nil
}

// A move has all that lies in the buffer of one operand lie in the corresponding elements of another.
type move struct{ from, to backend.Operand }

// redirected returns a copy of the job of s with the moves made, or nil.
func redirected(s *step, moves ...move) backend.Job {
	job := backend.ShallowClone(s.job)
	// Each operand moves at most once, since it may stay in its buffer.
	for _, o := range allOperands(job) {
		i := slices.IndexFunc(moves, func(m move) bool { return m.from.Block == o.Block })
		if i >= 0 && !redirect(job, o, &moves[i].from, &moves[i].to) {
			return nil
		}
	}
	return job
}

// readThroughCopy makes s, unless it is a job that fuse can see to, read the sources of the copies that it reads.
func readThroughCopy(s *step) {
	if mapOf(s.job) != nil {
		return
	}
	shareHeads(s)
	for i := 0; i < len(s.read); i++ {
		p := producer(s.read[i], s)
		source, copied := copyOf(p)
		if source == nil || !p.canWaitFor(s) {
			continue
		}
		if job := redirected(s, move{*copied, *source}); job != nil {
			s.set(job)
			p.dropIfUnread()
			i--
		}
	}
}

// shareHeads makes an attention whose keys and values are copies that repeat each head read each head once.
func shareHeads(s *step) {
	job, ok := s.job.(*backend.Attention)
	if !ok {
		return
	}
	shared := backend.ShallowClone(job)
	var makers [2]*step
	for i, o := range [...]*backend.Operand{&shared.K, &shared.V} {
		makers[i] = producer(o, s)
		source, copied := copyOf(makers[i])
		if source == nil || !makers[i].canWaitFor(s) {
			return
		}
		c, ok := locate(o, copied)
		if !ok {
			return
		}
		*o = c.pull(*source)
		if pieces := c.rejoin(o); len(pieces) != 5 || pieces[1].dim != 1 || pieces[2].dim != 1 || o.Strides[2] != 0 {
			return
		}
		if o.Sizes, o.Strides = slices.Delete(o.Sizes, 2, 3), slices.Delete(o.Strides, 2, 3); !suits(shared, o, o) {
			return
		}
	}
	if shared.K.Sizes[1] != shared.V.Sizes[1] {
		return
	}
	s.set(shared)
	for _, p := range makers {
		p.dropIfUnread()
	}
}

// relocate makes the moves, each of all of a buffer, in every step but the skipped ones. It does that or nothing.
func relocate(moves []move, skipped ...*step) bool {
	var users []*step
	for i := range moves {
		b := bufferOf(&moves[i].from)
		if b.isCrowded() {
			return false
		}
		users = append(append(users, b.writers...), b.readers...)
	}
	slices.SortFunc(users, byPlace)
	users = slices.DeleteFunc(slices.Compact(users), func(s *step) bool { return slices.Contains(skipped, s) })
	jobs := make([]backend.Job, len(users))
	for i, s := range users {
		if jobs[i] = redirected(s, moves...); jobs[i] == nil {
			return false
		}
	}
	for i, s := range users {
		s.set(jobs[i])
	}
	return true
}

// writeThroughCopy drops s, if it copies all of a temporary, by having the temporary made where the copy goes.
// That is how steps write straight into the result of a cat, and how a buffer is updated in place again.
func writeThroughCopy(s *step) {
	from, to := copyOf(s)
	if from == nil || from.Block == to.Block || !covers(from) {
		return
	}
	b, target := bufferOf(from), bufferOf(to)
	if b.kind != temporary || len(b.writers) == 0 || b.isCrowded() || target.isCrowded() || b.writtenAfter(s) {
		return
	}
	users := slices.Concat(b.writers, b.readers)
	first, last := slices.MinFunc(users, byPlace), slices.MaxFunc(users, byPlace)
	for _, u := range slices.Concat(target.readers, target.writers) {
		during := u != s && u.at >= first.at && u.at <= last.at
		if during && disturbs(u, s, b, to) && (u != first || !updates(u, from, to)) {
			return
		}
	}
	if relocate([]move{{*from, *to}}, s) {
		s.set(nil)
		if source, copied := copyOf(first); source != nil && same(source, copied) {
			first.set(nil)
		}
	}
}

// updates reports whether s, once it writes to in the place of from, would only read there the element that it writes.
func updates(s *step, from, to *backend.Operand) bool {
	if s.pointwise() == nil || s.written[0].Block != from.Block {
		return false
	}
	job, _ := redirected(s, move{*from, *to}).(*backend.Pointwise)
	return job != nil && !slices.ContainsFunc(job.In, func(o backend.Operand) bool {
		return o.Block == to.Block && !same(&o, &job.Out[0])
	})
}

// disturbs reports whether u's use of the buffer of to keeps the temporary b,
// which copier copies there, from living in it.
func disturbs(u, copier *step, b *buffer, to *backend.Operand) bool {
	meets := func(o *backend.Operand) bool { return o.Block == to.Block && !apart(o, to) }
	reads := slices.ContainsFunc(u.read, func(o *backend.Operand) bool { return o.Block == b })
	if u.writes(b) || reads && u.writes(bufferOf(to)) {
		return true // one job would read and write the same block
	}
	return slices.ContainsFunc(u.written, meets) || u.at < copier.at && slices.ContainsFunc(u.read, meets)
}

// apart reports whether two operands of one block surely share no element: if one
// ends before the other starts, or if that holds within each stretch of some period.
func apart(a, b *backend.Operand) bool {
	aFrom, aLength := a.Extent()
	bFrom, bLength := b.Extent()
	if aFrom+aLength <= bFrom || bFrom+bLength <= aFrom {
		return true
	}
	if a.DType.Size() != b.DType.Size() || a.Window > 0 || b.Window > 0 {
		return false
	}
	return slices.ContainsFunc(a.Strides, func(period int) bool {
		if period == 0 {
			return false
		}
		aFrom, aTo := within(a, period)
		bFrom, bTo := within(b, period)
		return max(aTo, bTo) <= period && (aTo <= bFrom || bTo <= aFrom)
	})
}

// within returns a range that holds each position of o, less some multiple of period.
func within(o *backend.Operand, period int) (from, to int) {
	from = o.Offset % period
	to = from + 1
	for d, size := range o.Sizes {
		to += (size - 1) * (o.Strides[d] % period)
	}
	return from, to
}
