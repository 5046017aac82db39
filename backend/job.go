package backend

import "slices"

// A Job is a pointer to the struct that one of the primitives takes.
type Job interface {
	// Operands appends pointers to the operands that the job reads and to those that it writes,
	// absent ones included. A Scatter's output, which is also read, is only among the written.
	Operands(read, written []*Operand) (_, _ []*Operand)
	// shallow returns a copy that shares all slices but those of operands and scalars.
	shallow() Job
}

// ShallowClone is like [Clone], but the operands of the copy share their sizes and strides with those of job.
func ShallowClone[J Job](job J) J { return job.shallow().(J) }

// Clone returns a copy of job that shares only blocks and programs with it.
func Clone[J Job](job J) J {
	clone := job.shallow()
	room := make([]*Operand, 10)
	read, written := clone.Operands(room[:0:7], room[7:7])
	operands, n := append(read, written...), 0
	for _, o := range operands {
		n += len(o.Sizes) + len(o.Strides)
	}
	ints := make([]int, n) // one allocation for all
	take := func(from []int) (to []int) {
		if from != nil {
			n := copy(ints, from)
			to, ints = ints[:n:n], ints[n:]
		}
		return to
	}
	for _, o := range operands {
		o.Sizes, o.Strides = take(o.Sizes), take(o.Strides)
	}
	return clone.(J)
}

func (m *Map) inputs(read []*Operand) []*Operand {
	for i := range m.In {
		read = append(read, &m.In[i])
	}
	return read
}

func (m *Map) unshare() { m.In, m.Params = slices.Clone(m.In), slices.Clone(m.Params) }

// Operands implements [Job].
func (j *Pointwise) Operands(read, written []*Operand) (_, _ []*Operand) {
	for i := range j.Out {
		written = append(written, &j.Out[i])
	}
	return j.inputs(read), written
}

// Operands implements [Job].
func (j *Reduce) Operands(read, written []*Operand) (_, _ []*Operand) {
	return j.inputs(read), append(written, &j.Out, &j.Indices)
}

// Operands implements [Job].
func (j *Scan) Operands(read, written []*Operand) (_, _ []*Operand) {
	return append(read, &j.In), append(written, &j.Out)
}

// Operands implements [Job].
func (j *Sort) Operands(read, written []*Operand) (_, _ []*Operand) {
	return append(read, &j.In), append(written, &j.Values, &j.Indices)
}

// Operands implements [Job].
func (j *Scatter) Operands(read, written []*Operand) (_, _ []*Operand) {
	return append(read, &j.In, &j.Offsets), append(written, &j.Out)
}

// Operands implements [Job].
func (j *MatMul) Operands(read, written []*Operand) (_, _ []*Operand) {
	return j.Epilogue.inputs(append(read, &j.A, &j.B)), append(written, &j.Out)
}

// Operands implements [Job].
func (j *Conv) Operands(read, written []*Operand) (_, _ []*Operand) {
	return j.Epilogue.inputs(append(read, &j.In, &j.Weight)), append(written, &j.Out)
}

// Operands implements [Job].
func (j *Pool) Operands(read, written []*Operand) (_, _ []*Operand) {
	return append(read, &j.In), append(written, &j.Out, &j.Indices)
}

// Operands implements [Job].
func (j *Softmax) Operands(read, written []*Operand) (_, _ []*Operand) {
	return append(read, &j.In), append(written, &j.Out)
}

// Operands implements [Job].
func (j *Norm) Operands(read, written []*Operand) (_, _ []*Operand) {
	return j.Epilogue.inputs(append(read, &j.In, &j.Weight, &j.Bias)), append(written, &j.Out, &j.Mean, &j.Rstd)
}

// Operands implements [Job].
func (j *Attention) Operands(read, written []*Operand) (_, _ []*Operand) {
	return append(read, &j.Q, &j.K, &j.V, &j.Mask), append(written, &j.Out)
}

func (j *Pointwise) shallow() Job { c := *j; c.unshare(); c.Out = slices.Clone(c.Out); return &c }
func (j *Reduce) shallow() Job    { c := *j; c.unshare(); return &c }
func (j *Scan) shallow() Job      { return new(*j) }
func (j *Sort) shallow() Job      { return new(*j) }
func (j *Scatter) shallow() Job   { return new(*j) }
func (j *MatMul) shallow() Job    { c := *j; c.Epilogue.unshare(); return &c }
func (j *Conv) shallow() Job      { c := *j; c.Epilogue.unshare(); return &c }
func (j *Pool) shallow() Job      { return new(*j) }
func (j *Softmax) shallow() Job   { return new(*j) }
func (j *Norm) shallow() Job      { c := *j; c.Epilogue.unshare(); return &c }
func (j *Attention) shallow() Job { return new(*j) }
