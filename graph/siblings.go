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
	if first == nil || bufferOf(&first.A).isCrowded() {
		return
	}
	var siblings []*step
	columns := 0
	for _, other := range bufferOf(&first.A).readers {
		job, ok := other.job.(*backend.MatMul)
		if ok && other.at >= s.at && alike(first, job) && joinable(other) != nil && s.canWaitFor(other) {
			siblings, columns = append(siblings, other), columns+columnsOf(&job.Out)
		}
	}
	if len(siblings) < 2 {
		return
	}
	slices.SortFunc(siblings, byPlace)

	joined := backend.ShallowClone(first)
	joined.Out = newTemporary(first.Out.DType, withColumns(first.Out.Sizes, columns))
	products, moves := make([]*backend.MatMul, len(siblings)), make([]move, len(siblings))
	slice := joined.Out
	for i, sibling := range siblings {
		products[i] = sibling.job.(*backend.MatMul)
		slice.Sizes = products[i].Out.Sizes
		moves[i] = move{products[i].Out, slice}
		slice.Offset += columnsOf(&slice)
	}
	if !relocate(moves, siblings...) {
		return
	}
	joined.B = sideBySide(s, products, func(job *backend.MatMul) *backend.Operand { return &job.B })
	for i := 1; i < len(joined.Epilogue.In); i++ {
		joined.Epilogue.In[i] = sideBySide(s, products, func(job *backend.MatMul) *backend.Operand {
			return &job.Epilogue.In[i]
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
	if !fixedBut(&job.B, 2) || out.kind != temporary || len(out.writers) > 1 || out.isCrowded() || !covers(&job.Out) ||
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

// sideBySide returns a fixed operand for s, with the columns of one operand
// of each of some products. That operand does not move along the batch.
func sideBySide(s *step, products []*backend.MatMul, operand func(*backend.MatMul) *backend.Operand) backend.Operand {
	first := operand(products[0])
	rank, rows, columns := len(first.Sizes), 1, 0
	text := append(make([]byte, 0, 256), "side by side"...)
	for _, job := range products {
		o := operand(job)
		if columns += columnsOf(o); o.Strides[rank-2] != 0 {
			rows = o.Sizes[rank-2]
		}
		text = appendInts(append(text, bufferOf(o).id[:]...), o.Offset, o.Strides[rank-2], o.Strides[rank-1], columns)
	}
	text = appendInts(text, int(first.DType), rows)

	// It lies a column after another, as the weight of a linear layer does.
	b := &buffer{kind: fixed, size: rows * columns * first.DType.Size(), id: sha256.Sum256(text)}
	b.recipe = &recipe{write: func() (steps []*step) {
		to := backend.Operand{Block: b, DType: first.DType, Strides: []int{rows, 1}}
		for _, job := range products {
			from := *operand(job)
			to.Sizes = []int{columnsOf(&from), rows}
			from.Sizes, from.Strides = to.Sizes, []int{from.Strides[rank-1], from.Strides[rank-2] * min(rows-1, 1)}
			copier := newStep(copyJob(to, from), s.node, s.op)
			lower.Normalize(copier.job, copier.read, copier.written)
			steps, to.Offset = append(steps, copier), to.Offset+tensor.Numel(to.Sizes)
		}
		return steps
	}}
	strides := make([]int, rank)
	strides[rank-2], strides[rank-1] = min(rows-1, 1), rows
	return backend.Operand{Block: b, DType: first.DType, Sizes: withColumns(first.Sizes, columns), Strides: strides}
}

func copyJob(to, from backend.Operand) *backend.Pointwise {
	return &backend.Pointwise{
		Map: backend.Map{Program: expr.Copy(from.DType, to.DType), In: []backend.Operand{from}},
		Out: []backend.Operand{to},
	}
}
