package graph

import (
	"crypto/sha256"
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// joinSiblings makes one product of s and the later ones that differ from it only in their
// weights and biases, as those for queries, keys and values do. It has their columns side by side.
func joinSiblings(s *step) {
	first := joinable(s)
	if first == nil {
		return
	}
	var siblings []*step
	columns := 0
	for _, other := range bufferOf(&first.A).readers {
		if job := joinable(other); job != nil && other.at >= s.at && alike(first, job) && s.canWaitFor(other) {
			siblings, columns = append(siblings, other), columns+columnsOf(&job.Out)
		}
	}
	if len(siblings) < 2 {
		return
	}
	slices.SortFunc(siblings, func(a, b *step) int { return a.at - b.at })

	joined := backend.Clone(first)
	joined.Out = newTemporary(first.Out.DType, withColumns(first.Out.Sizes, columns))
	from := 0
	for _, sibling := range siblings {
		own, slice := sibling.job.(*backend.MatMul).Out, joined.Out
		slice.Sizes, slice.Offset, from = own.Sizes, from, from+columnsOf(&own)
		if !relocate(own, slice, nil) {
			return // those that were moved write their own columns
		}
	}
	joined.B = sideBySide(siblings, func(job *backend.MatMul) backend.Operand { return job.B })
	for i := 1; i < len(joined.Epilogue.In); i++ {
		joined.Epilogue.In[i] = sideBySide(siblings, func(job *backend.MatMul) backend.Operand {
			return job.Epilogue.In[i]
		})
	}
	for _, sibling := range siblings {
		sibling.set(nil)
	}
	s.set(joined)
}

// joinable returns the job of s if it is a product with fixed weights, and an epilogue that varies only by column.
func joinable(s *step) *backend.MatMul {
	job, ok := s.job.(*backend.MatMul)
	if !ok {
		return nil
	}
	out, rank := bufferOf(&job.Out), len(job.Out.Sizes)
	fixedBut := func(o *backend.Operand, dims int) bool {
		return bufferOf(o).kind == fixed && tensor.Span(o.Sizes[:rank-dims], o.Strides) == 1
	}
	for i := 1; i < len(job.Epilogue.In); i++ {
		if !fixedBut(&job.Epilogue.In[i], 1) {
			return nil
		}
	}
	if !fixedBut(&job.B, 2) || out.kind != temporary || len(out.writers) > 1 || !covers(&job.Out) ||
		!job.Out.IsContiguous() || slices.ContainsFunc(out.readers, func(r *step) bool { return r.at < s.at }) {
		return nil
	}
	return job
}

func alike(a, b *backend.MatMul) bool {
	return same(&a.A, &b.A) && a.Out.DType == b.Out.DType &&
		a.Epilogue.Program == b.Epilogue.Program && slices.Equal(a.Epilogue.Params, b.Epilogue.Params)
}

func columnsOf(o *backend.Operand) int { return o.Sizes[len(o.Sizes)-1] }

func withColumns(sizes []int, columns int) []int {
	return append(slices.Clone(sizes[:len(sizes)-1]), columns)
}

// sideBySide returns a fixed operand with the columns of one operand of each
// sibling, which does not move along the batch.
func sideBySide(siblings []*step, operand func(*backend.MatMul) backend.Operand) backend.Operand {
	parts := make([]backend.Operand, 0, len(siblings))
	rows, columns := 1, 0
	for _, s := range siblings {
		o := operand(s.job.(*backend.MatMul))
		if parts, columns = append(parts, o), columns+columnsOf(&o); o.Strides[len(o.Sizes)-2] != 0 {
			rows = o.Sizes[len(o.Sizes)-2]
		}
	}
	// It lies a column after another, as the weight of a linear layer does.
	all := newTemporary(parts[0].DType, []int{columns, rows})
	rank, to, text := len(parts[0].Sizes), all, make([]byte, 0, 256)
	for i, o := range parts {
		to.Sizes = []int{columnsOf(&o), rows}
		o.Sizes, o.Strides = to.Sizes, []int{o.Strides[rank-1], o.Strides[rank-2] * min(rows-1, 1)}
		move := &step{job: copyJob(to, o), node: siblings[i].node, op: siblings[i].op}
		move.read, move.written = operandsOf(move.job)
		lower.Normalize(move.job, move.read, move.written)
		text = appendJob(text[:0], move)
		fold(move, sha256.Sum256(text))
		to.Offset += tensor.Numel(to.Sizes)
	}
	all.Sizes, all.Strides = withColumns(parts[0].Sizes, columns), make([]int, rank)
	all.Strides[rank-2], all.Strides[rank-1] = min(rows-1, 1), rows
	return all
}

func copyJob(to, from backend.Operand) *backend.Pointwise {
	return &backend.Pointwise{
		Map: backend.Map{Program: expr.Copy(from.DType, to.DType), In: []backend.Operand{from}},
		Out: []backend.Operand{to},
	}
}
