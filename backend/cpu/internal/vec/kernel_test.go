package vec

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"unsafe"

	"github.com/aten/aten/backend/cpu/internal/cputest"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

var specials = []float64{
	0, math.Copysign(0, -1), 1, -1, 2, -2, 3, -3, 0.5, -0.5, 1.5, 2.5, 0.1, 41, 31, 32, 63, 64, 120, -120,
	88.7, 88.8, -87.5, -103.5, 709.5, -744, 65504, 65520, 6e-8, 1e-20, 1e-40, -1e-45, 1e-310, 0x1p24, 0x1p31, -0x1p31,
	math.Pi, math.Pi / 2, math.MaxFloat32, -math.MaxFloat32, math.MaxFloat64, math.Inf(1), math.Inf(-1), math.NaN(),
}

// draws are ways to choose a number.
// A run keeps to one, since a hard value sends its neighbours to the portable routine.
var draws = []func(*rand.Rand, tensor.DType) tensor.Scalar{
	func(r *rand.Rand, _ tensor.DType) tensor.Scalar { return tensor.FloatScalar(4 * r.NormFloat64()) },
	func(r *rand.Rand, _ tensor.DType) tensor.Scalar { return tensor.FloatScalar(2 * r.Float64()) },
	func(r *rand.Rand, _ tensor.DType) tensor.Scalar { return tensor.IntScalar(r.Int64N(141) - 70) },
	func(r *rand.Rand, _ tensor.DType) tensor.Scalar { return tensor.IntScalar(r.Int64N(7) - 3) },
	func(r *rand.Rand, _ tensor.DType) tensor.Scalar {
		return tensor.FloatScalar(math.Ldexp(r.NormFloat64(), r.IntN(40)-25))
	},
	func(r *rand.Rand, _ tensor.DType) tensor.Scalar {
		return tensor.IntScalar(int64(r.Uint64()) >> (14 + r.IntN(50)))
	},
	func(r *rand.Rand, t tensor.DType) tensor.Scalar { return tensor.ScalarFromBits(t, r.Uint64()) },
	func(r *rand.Rand, t tensor.DType) tensor.Scalar {
		if least, greatest := t.Limits(); r.IntN(8) == 0 {
			return cputest.Pick(r, least, greatest, tensor.IntScalar(-1))
		}
		return tensor.FloatScalar(cputest.Pick(r, specials...))
	},
}

// A trial holds a kernel to a definition, which may leave a result unspecified by returning the zero Scalar.
type trial struct {
	name    string
	kernel  Kernel
	dst     tensor.DType
	args    []tensor.DType
	define  func(args [3]tensor.Scalar) tensor.Scalar
	ulps    float64
	anyZero bool // the sign of a zero is free
}

func (tr trial) run(t *testing.T, r *rand.Rand, rounds int) {
	t.Helper()
	const guard = 64
	for round := range cputest.Rounds(rounds) {
		n, uniform := 1+r.IntN(cputest.Pick(r, 2, 20, 150)), 0
		if r.IntN(3) == 0 {
			uniform = r.IntN(1 << len(tr.args))
		}
		var (
			memory   [3][]byte
			pointers [3]unsafe.Pointer
		)
		for i, dtype := range tr.args {
			memory[i] = make([]byte, n*dtype.Size())
			draw := cputest.Pick(r, draws[round%len(draws)], cputest.Pick(r, draws...))
			for j := range n {
				dtype.Store(memory[i], j, draw(r, dtype))
			}
			pointers[i] = unsafe.Pointer(&memory[i][0])
		}
		padding := bytes.Repeat([]byte{0xa5}, guard)
		out := bytes.Repeat([]byte{0xa5}, n*tr.dst.Size()+2*guard)
		tr.kernel.Run(unsafe.Pointer(&out[guard]), pointers[0], pointers[1], pointers[2], n, uniform)
		if !bytes.HasPrefix(out, padding) || !bytes.HasSuffix(out, padding) {
			t.Fatalf("%s wrote outside %d elements", tr.name, n)
		}
		for j := range n {
			var args [3]tensor.Scalar
			for i, dtype := range tr.args {
				args[i] = dtype.Load(memory[i], j&varying(uniform, i))
			}
			got, want := tr.dst.Load(out[guard:], j), tr.define(args)
			if want.Valid() && !tr.accepts(got, want.To(tr.dst)) || tr.dst == tensor.Bool && out[guard+j] > 1 {
				t.Errorf("%s%v, element %d of %d: got %v, want %v",
					tr.name, args[:len(tr.args)], j, n, got, want.To(tr.dst))
				return
			}
		}
	}
}

func (tr trial) accepts(got, want tensor.Scalar) bool {
	g, w := got.Float(), want.Float()
	switch {
	case got == want, math.IsNaN(g) && math.IsNaN(w):
		return true
	case !tr.dst.IsFloat() || math.IsNaN(g+w) || math.Signbit(g) != math.Signbit(w):
		return tr.anyZero && g == 0 && w == 0
	}
	return math.Abs(float64(int64(got.Bits(tr.dst)-want.Bits(tr.dst)))) <= tr.ulps
}

func opTrial(op expr.Op, wide tensor.DType) trial {
	in := expr.Instr{Op: op, Type: resultOf(op, wide)}
	tr := trial{
		name: fmt.Sprint(op, " ", wide), dst: in.Type, args: []tensor.DType{wide, wide, wide}[:op.Arity()],
		define:  func(args [3]tensor.Scalar) tensor.Scalar { return in.Eval(args[0], args[1], args[2]) },
		anyZero: op == expr.Min || op == expr.Max,
	}
	if wide == tensor.Float64 && op >= expr.Sin && op <= expr.Tan {
		tr.define = func(args [3]tensor.Scalar) tensor.Scalar { return evalCircular(in, args[0]) }
	}
	if wide == tensor.Float64 && op == expr.Pow {
		tr.define = func(args [3]tensor.Scalar) tensor.Scalar { return evalPow(args[0].Float(), args[1].Float()) }
	}
	switch {
	case op == expr.Tan && wide == tensor.Float64:
		tr.ulps = 32 // math.Tan returns a small argument as it is
	case op == expr.Erf:
		tr.ulps = map[tensor.DType]float64{tensor.Float32: 6, tensor.Float64: 16}[wide]
	case op >= expr.Exp:
		tr.ulps = 4
	case op == expr.Pow && wide.IsFloat():
		tr.ulps = map[tensor.DType]float64{tensor.Float32: 3, tensor.Float64: 8}[wide]
	case op == expr.MulAdd:
		tr.ulps = 1
	}
	return tr
}

// evalCircular is Eval for a Float64 sine, cosine or tangent, except so near a zero
// or a pole that package math knows too few digits of pi.
func evalCircular(in expr.Instr, a tensor.Scalar) tensor.Scalar {
	result := in.Eval(a, tensor.Scalar{}, tensor.Scalar{})
	if magnitude := math.Abs(result.Float()); min(magnitude, 1/magnitude) < 1e-12*math.Abs(a.Float()) {
		return tensor.Scalar{}
	}
	return result
}

// evalPow is math.Pow, except for results of large arguments, where that loses a bit with each squaring.
func evalPow(x, y float64) tensor.Scalar {
	result := math.Pow(x, y)
	if magnitude := math.Abs(result); magnitude > 0 && magnitude <= math.MaxFloat64 && y != 0 && math.Abs(x) != 1 &&
		(math.Abs(y) > 6 || math.Abs(math.Log(math.Abs(x))) > 4) || x != 0 && math.Abs(x) < 0x1p-1022 {
		return tensor.Scalar{}
	}
	return tensor.FloatScalar(result)
}

// exactPowers checks every whole power, of small bases, that has so many bits.
func exactPowers[T float32 | float64](t *testing.T, dtype tensor.DType, bits int) {
	var bases, exponents, want []T
	for base := -1000.0; base <= 1000; base++ {
		for n, power := 1, base; n < bits && math.Abs(power) <= math.Ldexp(1, bits); n, power = n+1, power*base {
			bases, exponents, want = append(bases, T(base)), append(exponents, T(n)), append(want, T(power))
		}
	}
	got, kernel := make([]T, len(want)), Op(expr.Pow, dtype)
	kernel.Run(unsafe.Pointer(&got[0]), unsafe.Pointer(&bases[0]), unsafe.Pointer(&exponents[0]), nil, len(got), 0)
	for i := range got {
		if got[i] != want[i] {
			t.Errorf("%v pow(%v, %v) is %v, want %v", dtype, bases[i], exponents[i], got[i], want[i])
		}
	}
}

func TestWholePowersAreExact(t *testing.T) {
	cputest.EachSet(t, func(t *testing.T, _ *rand.Rand) {
		exactPowers[float32](t, tensor.Float32, 24)
		exactPowers[float64](t, tensor.Float64, 53)
	})
}

func TestNarrowOps(t *testing.T) {
	cputest.EachSet(t, func(t *testing.T, r *rand.Rand) {
		for op := expr.Add; op < expr.NumOps; op++ {
			for _, narrow := range []tensor.DType{tensor.Uint8, tensor.Int8, tensor.Int16} {
				tr, ok := opTrial(op, tensor.Int32), false
				if tr.kernel, ok = NarrowOp(op, narrow); ok {
					tr.dst, tr.args = narrow, []tensor.DType{narrow, narrow}[:op.Arity()]
					tr.run(t, r, 64)
				}
			}
		}
	})
}

func TestOps(t *testing.T) {
	cputest.EachSet(t, func(t *testing.T, r *rand.Rand) {
		for op := expr.Add; op < expr.NumOps; op++ {
			for _, dtype := range tensor.DTypes() {
				if portable.ops[op][dtype][0] != nil {
					tr := opTrial(op, dtype)
					tr.kernel = Op(op, dtype)
					tr.run(t, r, 256)
				}
			}
		}
	})
}

func TestHalfOps(t *testing.T) {
	cputest.EachSet(t, func(t *testing.T, r *rand.Rand) {
		for op := expr.Add; op < expr.NumOps; op++ {
			for _, half := range []tensor.DType{tensor.Float16, tensor.BFloat16} {
				for wide := range 8 {
					tr, ok := opTrial(op, tensor.Float32), false
					if tr.kernel, ok = HalfOp(op, half, wide); !ok {
						continue
					}
					tr.name, tr.dst = fmt.Sprint(op, " ", half, " ", wide), resultOf(op, half)
					for i := range tr.args {
						if wide>>i&1 == 0 {
							tr.args[i] = half
						}
					}
					tr.run(t, r, 64)
				}
			}
		}
	})
}

func TestSelect(t *testing.T) {
	cputest.EachSet(t, func(t *testing.T, r *rand.Rand) {
		for _, dtype := range tensor.DTypes() {
			tr := opTrial(expr.Select, dtype)
			tr.kernel, tr.args[0] = Op(expr.Select, dtype), tensor.Bool
			tr.run(t, r, 64)
		}
	})
}

func TestCasts(t *testing.T) {
	cputest.EachSet(t, func(t *testing.T, r *rand.Rand) {
		for _, from := range tensor.DTypes() {
			for _, to := range tensor.DTypes() {
				limit := math.Ldexp(1, 8*to.Wide().Size()-1)
				trial{
					name: fmt.Sprint(from, " to ", to), kernel: Cast(from, to), dst: to, args: []tensor.DType{from},
					define: func(args [3]tensor.Scalar) tensor.Scalar {
						if inRange := math.Abs(args[0].Float()) < limit; from.IsFloat() && to.IsInt() && !inRange {
							return tensor.Scalar{}
						}
						return args[0]
					},
				}.run(t, r, 96)
			}
		}
	})
}

func BenchmarkOps(b *testing.B) {
	const n = 2048
	for op := expr.Select; op < expr.NumOps; op++ {
		for _, dtype := range []tensor.DType{tensor.Float32, tensor.Float64, tensor.Int64} {
			if portable.ops[op][dtype][0] == nil {
				continue
			}
			b.Run(fmt.Sprint(op, "/", dtype), func(b *testing.B) {
				address := func() unsafe.Pointer {
					o := cputest.Aligned(dtype, []int{n}, nil)
					return unsafe.Pointer(&o.Block.(*tensor.HostBlock).Bytes[0])
				}
				kernel, dst, x, y := Op(op, dtype), address(), address(), address()
				for b.Loop() {
					kernel.Run(dst, x, y, x, n, 0)
				}
				b.ReportMetric(float64(b.Elapsed())*1000/float64(b.N*n), "ps/element")
			})
		}
	}
}
