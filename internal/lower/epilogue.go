package lower

import (
	"github.com/aten/aten/backend"
	"github.com/aten/aten/tensor"
)

// An EpilogueRoom holds the inputs and the scalars of a short epilogue.
type EpilogueRoom struct {
	in     [2]backend.Operand
	params [2]tensor.Scalar
}

// SetEpilogue gives job an epilogue, which lives in room. The formula's first value is the job's result,
// of the wide type of dtype; args are the others. Their inputs have the output's sizes, or are [Arg.Strided].
func (e Engine) SetEpilogue(job backend.Job, room *EpilogueRoom, f *Formula, dtype tensor.DType, args ...Arg) {
	m, out := Finish(job)
	room.in[0] = backend.Operand{DType: dtype.Wide(), Sizes: out.Sizes}
	all := append(append(e.Args(), At(&room.in[0])), args...)
	m.Program, m.In, m.Params = f.program(all, []backend.Operand{{DType: out.DType}}), room.in[:0], room.params[:0]
	e.bind(m, out.Sizes, all)
	m.In[0] = backend.Operand{}
}
