package backend

import (
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

// Interpret runs the job an element at a time, on memory that bytes exposes. It is the slow definition
// of the primitive: something for a new backend to start from, and for a fast one to be tested against.
func (j *Pointwise) Interpret(bytes func(tensor.Block) []byte) error {
	var faults expr.Fault
	values := make([]tensor.Scalar, len(j.Program.Code))
	for i := range tensor.Numel(j.Out[0].Sizes) {
		for at, in := range j.Program.Code {
			a, b, c := values[in.Args[0]], values[in.Args[1]], values[in.Args[2]]
			switch {
			case in.Op.ReadsInput():
				values[at] = j.In[in.Imm].read(in.Op, i, int(a.Int()), bytes)
			case in.Op == expr.Param:
				values[at] = j.Params[in.Imm].To(in.Type)
			default:
				values[at] = in.Eval(a, b, c)
			}
			if in.Op == expr.Check && !b.Bool() {
				faults |= expr.Fault(in.Imm)
			}
		}
		for k, out := range j.Program.Outputs {
			out.DType.Store(bytes(j.Out[k].Block), j.Out[k].Position(i), values[out.Value])
		}
	}
	if faults != 0 {
		return faults
	}
	return nil
}

// read gives the value of a Load, an Index or a Gather at the i-th coordinate.
func (o *Operand) read(op expr.Op, i, offset int, bytes func(tensor.Block) []byte) tensor.Scalar {
	position := o.Position(i)
	switch op {
	case expr.Index:
		return tensor.IntScalar(int64(position))
	case expr.Gather:
		if position += offset; position < o.Offset || position >= o.Offset+o.Window {
			return tensor.ScalarFromBits(o.DType, 0)
		}
	}
	return o.DType.Load(bytes(o.Block), position)
}
