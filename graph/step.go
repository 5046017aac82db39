package graph

import (
	"cmp"
	"math"
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// A buffer is the block of a storage in a trace. It has no memory.
type buffer struct {
	kind bufferKind
	size int

	input    int            // of a given buffer: its position among the inputs of the signature
	external *tensor.Tensor // of an external one
	weight   *weight        // of a fixed one, if that is what it stands for
	recipe   *recipe        // of any other fixed one

	id               digest   // of the contents, while they are being numbered, and for good once they are fixed
	readers, writers []*step  // in no order
	room             [3]*step // for the first writer and readers, which are all that most buffers have
	next             *buffer  // what takes its place from here on, while buffers are renamed

	tenant *tenant // of a temporary, once they are laid out
	slot   *slot   // of one that a run brings, once the plan has one for it
}

type bufferKind uint8

const (
	temporary bufferKind = iota // made and dropped within a run
	result                      // made by a run, and outlives it
	given                       // an input of the stretch
	external                    // a tensor that a captured function closes over
	fixed                       // the same in every run
)

// isOwn reports whether a run allocates buffers of the kind.
func (k bufferKind) isOwn() bool { return k == temporary || k == result }

// crowd is the most users of one buffer that a pass searches. Past it,
// passes assume the worst, which keeps the time of planning in proportion to the steps.
const crowd = 512

func (b *buffer) isCrowded() bool { return len(b.readers)+len(b.writers) > crowd }

// writtenBetween reports whether b may be written in a range of places, both included.
func (b *buffer) writtenBetween(first, last int) bool {
	return len(b.writers) > crowd ||
		slices.ContainsFunc(b.writers, func(w *step) bool { return w.at >= first && w.at <= last })
}

// writtenAfter reports whether b may be written after s.
func (b *buffer) writtenAfter(s *step) bool { return b.writtenBetween(s.at+1, math.MaxInt) }

// Len implements [tensor.Block].
func (b *buffer) Len() int { return b.size }

// latest returns what b was last renamed to, or b.
func (b *buffer) latest() *buffer { return cmp.Or(b.next, b) }

// bufferOf returns nil for an operand that has no memory.
func bufferOf(o *backend.Operand) *buffer {
	b, _ := o.Block.(*buffer)
	return b
}

// A step is a job over buffers. The sizes and strides of operands are shared, and so replaced rather than changed.
type step struct {
	job           backend.Job // nil once the step is dropped
	read, written []*backend.Operand
	entries       []entry
	at            int  // its place in the order
	fresh         bool // a pass made its job anew, which may then be constant or repeated
	varies        bool // it is not the same in every run, while steps are being numbered
	evaluated     bool // it has run, as a step of a recipe
	node          *node
	op            *dispatch.Operator // the node's call that it came from

	// Room for the lists of most steps.
	operandRoom [8]*backend.Operand
	entryRoom   [4]entry
}

// newStep returns a step that is not linked to its buffers.
func newStep(job backend.Job, n *node, op *dispatch.Operator) *step {
	s := &step{job: job, node: n, op: op}
	s.list(s.operandsOf(job))
	return s
}

// An entry is a step's place among the readers or the writers of a buffer.
type entry struct {
	list *[]*step
	at   int
}

// set makes job, with its dimensions merged, the step's. With nil it drops the step.
func (s *step) set(job backend.Job) {
	for _, e := range s.entries {
		// The last of the list takes the place of s, so that a buffer with very many users is no slower.
		list, last := *e.list, len(*e.list)-1
		moved := list[last]
		moved.entries[slices.Index(moved.entries, entry{e.list, last})].at = e.at
		list[e.at], *e.list = moved, list[:last]
	}
	if s.job, s.read, s.written, s.entries = job, nil, nil, nil; job != nil {
		read, written := s.operandsOf(job)
		lower.Normalize(job, read, written)
		s.list(read, written)
		s.link()
	}
}

// edit lets change alter the job of s.
func (s *step) edit(change func()) {
	job := s.job
	s.set(nil)
	change()
	s.set(job)
}

// operandsOf is like the function, and overwrites the lists of s.
func (s *step) operandsOf(job backend.Job) (read, written []*backend.Operand) {
	const reads = len(s.operandRoom) - 3
	return job.Operands(s.operandRoom[:0:reads], s.operandRoom[reads:reads])
}

// list makes the operands that have memory those of s.
func (s *step) list(read, written []*backend.Operand) {
	s.read, s.written = slices.DeleteFunc(read, hasNoBlock), slices.DeleteFunc(written, hasNoBlock)
}

// dropIfUnread drops s if nothing needs it, and then likewise the steps that only it needed.
func (s *step) dropIfUnread() {
	if s.job != nil && !canFail(s.job) && !slices.ContainsFunc(s.written, isNeeded) {
		read := s.read
		s.set(nil)
		dropUnread(read)
	}
}

// dropUnread drops the steps that write the buffers of operands, if nothing needs them.
func dropUnread(operands []*backend.Operand) {
	for _, o := range operands {
		if !isNeeded(o) {
			for _, w := range slices.Clone(bufferOf(o).writers) {
				w.dropIfUnread()
			}
		}
	}
}

// isNeeded reports whether anything may read o's buffer.
func isNeeded(o *backend.Operand) bool {
	return bufferOf(o).kind != temporary || len(bufferOf(o).readers) > 0
}

func canFail(job backend.Job) bool {
	m := mapOf(job)
	return m != nil && m.Program.Uses(expr.Check)
}

// link enters s among the users of its operands' buffers.
func (s *step) link() {
	s.entries = s.entryRoom[:0]
	enter := func(list *[]*step, room []*step) {
		if *list == nil {
			*list = room
		}
		if n := len(*list); n == 0 || (*list)[n-1] != s {
			*list, s.entries = append(*list, s), append(s.entries, entry{list, n})
		}
	}
	for _, o := range s.read {
		enter(&bufferOf(o).readers, bufferOf(o).room[1:1])
	}
	for _, o := range s.written {
		enter(&bufferOf(o).writers, bufferOf(o).room[:0:1])
	}
}

func hasNoBlock(o *backend.Operand) bool { return o.Block == nil }

func operandsOf(job backend.Job) (read, written []*backend.Operand) {
	const reads, writes = 7, 3 // enough for most jobs
	room := make([]*backend.Operand, reads+writes)
	return job.Operands(room[:0:reads], room[reads:reads])
}

// allOperands returns the operands of job, absent ones included.
func allOperands(job backend.Job) []*backend.Operand {
	read, written := operandsOf(job)
	return append(read, written...)
}

// operands iterates over the operands that have memory, the read ones first.
func (s *step) operands(yield func(*backend.Operand) bool) {
	for _, list := range [...][]*backend.Operand{s.read, s.written} {
		for _, o := range list {
			if !yield(o) {
				return
			}
		}
	}
}

// writes reports whether s writes to b.
func (s *step) writes(b *buffer) bool {
	return slices.ContainsFunc(s.written, func(o *backend.Operand) bool { return o.Block == b })
}

// pointwise returns the job of a step that is pointwise with one output, and nil for any other.
func (s *step) pointwise() *backend.Pointwise {
	if s != nil {
		if job, ok := s.job.(*backend.Pointwise); ok && len(job.Out) == 1 {
			return job
		}
	}
	return nil
}

// mapOf returns the program that a job evaluates on its inputs, or nil.
func mapOf(job backend.Job) *backend.Map {
	switch job := job.(type) {
	case *backend.Pointwise:
		return &job.Map
	case *backend.Reduce:
		return &job.Map
	}
	return nil
}

// producer returns the one step that writes what reader reads through o, if that is a temporary. Otherwise it is nil.
func producer(o *backend.Operand, reader *step) *step {
	b := bufferOf(o)
	if b == nil || b.kind != temporary || o.Window > 0 || len(b.writers) != 1 || b.writers[0].at >= reader.at {
		return nil
	}
	if _, partly := b.writers[0].job.(*backend.Scatter); partly {
		return nil
	}
	return b.writers[0]
}

// onlyReader reports whether nothing reads o's buffer but s, and s only as o does.
func (s *step) onlyReader(o *backend.Operand) bool {
	return len(bufferOf(o).readers) == 1 && s.readsOnlyAs(o)
}

// readsOnlyAs reports whether each of the ways in which s reads o's buffer is the same as o.
func (s *step) readsOnlyAs(o *backend.Operand) bool {
	differs := func(other *backend.Operand) bool { return other.Block == o.Block && !same(o, other) }
	return !slices.ContainsFunc(s.read, differs)
}

// canWaitFor reports whether s would read the same data in the place of a later step, and not what that writes.
func (s *step) canWaitFor(later *step) bool {
	return !slices.ContainsFunc(s.read, func(o *backend.Operand) bool {
		return bufferOf(o).writtenBetween(s.at, later.at)
	})
}

// same reports whether two operands are the same elements in the same arrangement.
func same(a, b *backend.Operand) bool {
	return a.Block == b.Block && a.DType == b.DType && a.Offset == b.Offset && a.Window == b.Window &&
		slices.Equal(a.Sizes, b.Sizes) && slices.Equal(a.Strides, b.Strides)
}

// covers reports whether o is each byte of its buffer exactly once.
func covers(o *backend.Operand) bool {
	return o.Window == 0 && tensor.Numel(o.Sizes)*o.DType.Size() == o.Block.Len() && tensor.IsDense(o.Sizes, o.Strides)
}

// newTemporary returns a row-major operand over a new buffer.
func newTemporary(dtype tensor.DType, sizes []int) backend.Operand {
	b := &buffer{size: tensor.Numel(sizes) * dtype.Size()}
	return backend.Operand{Block: b, DType: dtype, Sizes: sizes, Strides: tensor.AppendStrides(nil, sizes)}
}

// eachStep calls f on the steps that have not been dropped, in order.
func eachStep(steps []*step, f func(*step)) {
	for _, s := range steps {
		if s.job != nil {
			f(s)
		}
	}
}

func byPlace(a, b *step) int { return cmp.Compare(a.at, b.at) }
