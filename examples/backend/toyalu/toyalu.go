// Package toyalu gives the toy backend its first primitive. Importing it adds the device "toyalu",
// which runs arithmetic, activations, casts, fills, strided copies and indexing itself.
package toyalu

import (
	"unsafe"

	"example.com/backend/toy"
	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

func init() { backend.Register("toyalu", open) }

// Device has the memory of a toy device, and is a [backend.Pointwiser].
type Device struct{ *toy.Device }

func open(index int) (Device, error) {
	memory, err := toy.Open(index)
	return Device{memory}, err
}

// Pointwise runs a program at every coordinate. One kind of job has a kernel of its own. The
// others go to the reference interpreter; a device that cannot run Go would return backend.ErrDeclined.
func (Device) Pointwise(job *backend.Pointwise) error {
	if job.Program != product || len(job.Out[0].Sizes) != 1 {
		return job.Interpret(toy.Bytes)
	}
	a, b, out := &job.In[0], &job.In[1], &job.Out[0]
	x, y, z := floats(a), floats(b), floats(out)
	for i := range out.Sizes[0] {
		z[i*out.Strides[0]] = x[i*a.Strides[0]] * y[i*b.Strides[0]]
	}
	return nil
}

// product is the program that multiplies two float32 inputs. Equal programs are the same pointer.
var product = func() *expr.Program {
	var b expr.Builder
	x, y := b.Input(tensor.Float32), b.Input(tensor.Float32)
	b.Store(x.Load().Mul(y.Load()), tensor.Float32)
	return b.Program()
}()

// floats returns the elements of o's block, from o's first on.
func floats(o *backend.Operand) []float32 {
	bytes := toy.Bytes(o.Block)[4*o.Offset:]
	return unsafe.Slice((*float32)(unsafe.Pointer(&bytes[0])), len(bytes)/4)
}
