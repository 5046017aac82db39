package vulkan

import (
	"fmt"
	"math"
	"testing"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

// ulps allows that many units in the last place of a float32, and the flushing of a denormal result.
func ulps(n float64) tolerance {
	return func(got, want float64) bool {
		_, exponent := math.Frexp(want)
		return want != 0 && math.Abs(got-want) <= max(math.Ldexp(n, exponent-24), 0x1p-126)
	}
}

func flushed64(got, want float64) bool { return got == 0 && want != 0 && math.Abs(want) < 0x1p-1022 }

// applies reports whether an instruction takes arguments of a wide type.
func applies(op expr.Op, t tensor.DType) bool {
	switch {
	case op >= expr.Eq && op <= expr.Le:
		return true
	case t == tensor.Bool:
		return op >= expr.And && op <= expr.Not
	case op == expr.Random:
		return t == tensor.Int64
	case t == tensor.Float64 && (op == expr.Pow || op >= expr.Exp):
		return false
	case t.IsFloat():
		return op < expr.And || op >= expr.MulAdd
	}
	return op < expr.MulAdd
}

// interpreted is a job that the CPU would run as the slow definition does.
func interpreted(t *testing.T, d *Device, job *backend.Pointwise, near tolerance) {
	t.Helper()
	if !d.runs(job.Program) {
		t.Skip("the device lacks float64")
	}
	m := newMirror(t, d)
	defer m.free()
	if err := backend.Run(d, m.job(job)); err != nil {
		t.Fatal(err)
	}
	if err := job.Interpret(func(b tensor.Block) []byte { return b.(*tensor.HostBlock).Bytes }); err != nil {
		t.Fatal(err)
	}
	m.compare(job, near)
}

func TestInstructions(t *testing.T) {
	for _, dtype := range tensor.DTypes() {
		for op := expr.Add; op < expr.NumOps; op++ {
			// Each takes a pipeline, so only float32 always has all. Drivers optimize across the widening of a load,
			// so the narrow dtypes are worth a share.
			share := rounds(1) - flag(testing.Short())
			if dtype == tensor.Float32 {
				share = rounds(8)
			} else if dtype == dtype.Wide() {
				share *= 4
			}
			if applies(op, dtype.Wide()) && (int(op)+int(dtype))%8 < share {
				t.Run(fmt.Sprint(dtype, "/", op), func(t *testing.T) {
					t.Parallel()
					d := testDevice(t)
					testInstruction(t, d, op, dtype)
					if d.traits != 0 && dtype == tensor.Float32 && rounds(1) > 1 {
						d.traits = 0
						testInstruction(t, d, op, dtype)
					}
				})
			}
		}
	}
}

func testInstruction(t *testing.T, d *Device, op expr.Op, dtype tensor.DType) {
	wide := dtype.Wide()
	r, sizes, result := newDrawer(int(op)), []int{rounds(4000)}, wide
	if op >= expr.Eq && op <= expr.Le {
		result = tensor.Bool
	}
	job := &backend.Pointwise{Out: []backend.Operand{r.operand(result, sizes, dense, r.whole)}}
	var b expr.Builder
	var args []expr.Expr
	for range op.Arity() {
		value := r.awkward(dtype)
		if op == expr.MulAdd { // which may round once or twice
			value = r.whole
		}
		args, job.In = append(args, b.Input(dtype).Load()), append(job.In, r.operand(dtype, sizes, dense, value))
	}
	b.Store(b.Emit(op, result, 0, args...), result)
	job.Program = b.Program()

	near := ulps(0)
	switch {
	case op == expr.Min || op == expr.Max:
		near = within(0, 0)
	case wide == tensor.Float64:
		near = flushed64
	case op == expr.Tanh || op == expr.Tan:
		near = ulps(4)
	case op >= expr.Exp || op == expr.Pow:
		near = ulps(2)
	}
	interpreted(t, d, job, near)
}

func TestCasts(t *testing.T) {
	for _, from := range tensor.DTypes() {
		if testing.Short() && from != tensor.Float32 {
			continue
		}
		t.Run(from.String(), func(t *testing.T) {
			t.Parallel()
			r, sizes := newDrawer(int(from)), []int{rounds(4000)}
			var b expr.Builder
			x, small := b.Input(from).Load(), b.Input(from).Load()
			job := new(backend.Pointwise)
			job.In = []backend.Operand{
				r.operand(from, sizes, dense, r.awkward(from)),
				r.operand(from, sizes, dense, func() tensor.Scalar {
					return tensor.FloatScalar(300 * r.normal().Float())
				}),
			}
			d := testDevice(t)
			for _, to := range tensor.DTypes() {
				source := x
				if from.IsFloat() && to.IsInt() { // out of range, the result is unspecified
					source = small
				}
				mayFlush := from == tensor.Float64 && to == tensor.BFloat16
				if d.computes(to) && !mayFlush {
					b.Store(source, to)
					job.Out = append(job.Out, r.operand(to, sizes, dense, r.whole))
				}
			}
			job.Program = b.Program()
			interpreted(t, d, job, ulps(0))
		})
	}
}

// Every float16 widens exactly, and every value halfway between two rounds to the even one.
func TestFloat16(t *testing.T) {
	r, sizes, next := newDrawer(0), []int{1 << 16}, uint64(0)
	var b expr.Builder
	x, y := b.Input(tensor.Float16).Load(), b.Input(tensor.Float16).Load()
	b.Store(x, tensor.Float32)
	b.Store(x.Add(y).Mul(x.Const(0.5)), tensor.Float16)
	in := r.operand(tensor.Float16, sizes, dense, func() tensor.Scalar {
		next++
		return tensor.ScalarFromBits(tensor.Float16, next&0xffff)
	})
	above := in
	above.Offset++
	for _, traits := range []uint32{testDevice(t).traits, 0} {
		d := testDevice(t)
		d.traits = traits
		interpreted(t, d, &backend.Pointwise{
			Map: backend.Map{Program: b.Program(), In: []backend.Operand{in, above}},
			Out: []backend.Operand{
				r.operand(tensor.Float32, sizes, dense, r.whole), r.operand(tensor.Float16, sizes, dense, r.whole),
			},
		}, nil)
	}
}

func TestWholePowersAreExact(t *testing.T) {
	r, sizes := newDrawer(0), []int{2000}
	upTo := func(n int) func() tensor.Scalar {
		return func() tensor.Scalar { return tensor.IntScalar(int64(r.IntN(n + 1))) }
	}
	var b expr.Builder
	b.Store(b.Input(tensor.Float32).Load().Neg().Pow(b.Input(tensor.Float32).Load()), tensor.Float32)
	interpreted(t, testDevice(t), &backend.Pointwise{
		Map: backend.Map{Program: b.Program(), In: []backend.Operand{
			r.operand(tensor.Float32, sizes, dense, upTo(25)), r.operand(tensor.Float32, sizes, dense, upTo(5)),
		}},
		Out: []backend.Operand{r.operand(tensor.Float32, sizes, dense, r.whole)},
	}, nil)
}

// Drivers narrow a comparison of a widened integer with a constant, not always rightly.
func TestComparingWidenedIntegers(t *testing.T) {
	r, sizes := newDrawer(0), []int{500}
	job := new(backend.Pointwise)
	job.In = []backend.Operand{r.operand(tensor.Int32, sizes, dense, r.awkward(tensor.Int32))}
	var b expr.Builder
	x := b.Input(tensor.Int32).Load().Cast(tensor.Int64)
	for _, limit := range []float64{0, -2, 1 << 40, -1 << 40} {
		for _, holds := range []expr.Expr{x.Ge(x.Const(limit)), x.Lt(x.Const(limit)), x.Le(x.Const(limit))} {
			b.Store(holds, tensor.Bool)
			job.Out = append(job.Out, r.operand(tensor.Bool, sizes, dense, r.whole))
		}
	}
	job.Program = b.Program()
	interpreted(t, testDevice(t), job, nil)
}
