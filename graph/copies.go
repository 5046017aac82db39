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

// redirected returns a copy of the job of s in which all that lay in from's buffer lies in to, or nil.
func redirected(s *step, from, to *backend.Operand) backend.Job {
	job := backend.Clone(s.job)
	read, written := operandsOf(job)
	operands := append(read, written...)
	// They are picked first, since to may be in the same buffer.
	for _, o := range slices.DeleteFunc(operands, func(o *backend.Operand) bool { return o.Block != from.Block }) {
		if !redirect(job, o, from, to) {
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
		if job := redirected(s, copied, source); job != nil {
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
	shared := backend.Clone(job)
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

// relocate makes every step but skip use to in the place of from, which covers its buffer. It does that or nothing.
func relocate(from, to backend.Operand, skip *step) bool {
	b := bufferOf(&from)
	jobs := map[*step]backend.Job{}
	users := slices.Concat(b.writers, b.readers)
	for _, s := range users {
		if s != skip && jobs[s] == nil {
			if jobs[s] = redirected(s, &from, &to); jobs[s] == nil {
				return false
			}
		}
	}
	for _, s := range users {
		if s != skip && s.job != jobs[s] {
			s.set(jobs[s])
		}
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
	b := bufferOf(from)
	if b.kind != temporary || len(b.writers) == 0 || writtenAfter(b, s) {
		return
	}
	users := slices.Concat(b.writers, b.readers)
	byPlace := func(a, b *step) int { return a.at - b.at }
	first, last := slices.MinFunc(users, byPlace), slices.MaxFunc(users, byPlace)
	target := bufferOf(to)
	for _, u := range slices.Concat(target.readers, target.writers) {
		during := u != s && u.at >= first.at && u.at <= last.at
		if during && disturbs(u, s, b, to) && (u != first || !updates(u, from, to)) {
			return
		}
	}
	if relocate(*from, *to, s) {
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
	job, _ := redirected(s, from, to).(*backend.Pointwise)
	return job != nil && !slices.ContainsFunc(job.In, func(o backend.Operand) bool {
		return o.Block == to.Block && !same(&o, &job.Out[0])
	})
}

// disturbs reports whether u's use of the buffer of to keeps the temporary b,
// which copier copies there, from living in it.
func disturbs(u, copier *step, b *buffer, to *backend.Operand) bool {
	inTarget := func(o *backend.Operand) bool { return o.Block == to.Block }
	meets := func(o *backend.Operand) bool { return inTarget(o) && !apart(o, to) }
	if slices.Contains(b.writers, u) || slices.Contains(b.readers, u) && slices.ContainsFunc(u.written, inTarget) {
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
