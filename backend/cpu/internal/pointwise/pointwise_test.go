package pointwise

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/block"
	"github.com/aten/aten/backend/cpu/internal/cputest"
	"github.com/aten/aten/backend/cpu/internal/hostmem"
	"github.com/aten/aten/backend/cpu/internal/isa"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/internal/idiom"
	"github.com/aten/aten/tensor"
)

func interpret(job *backend.Pointwise) error { return job.Interpret(hostmem.Bytes) }

// randomJob returns a job whose instructions are all exact, on values that stay small.
func randomJob(r *rand.Rand, sizes []int) *backend.Pointwise {
	var (
		b      expr.Builder
		job    backend.Pointwise
		values []expr.Expr
	)
	usual := cputest.Pick(r, tensor.DTypes()...)
	dtype := func() tensor.DType { return cputest.Pick(r, usual, usual, cputest.Pick(r, tensor.DTypes()...)) }
	recent := func() expr.Expr { return values[max(len(values)-1-r.IntN(3), 0)] }
	load := func() expr.Expr {
		job.In = append(job.In, cputest.Input(r, dtype(), sizes))
		return b.Input(job.In[len(job.In)-1].DType).Load()
	}
	gather := func(offset expr.Expr) expr.Expr {
		source := cputest.Input(r, dtype(), sizes)
		source.Window = tensor.Span(sizes, source.Strides) + r.IntN(9)
		job.In = append(job.In, source)
		return b.Input(source.DType).Gather(offset)
	}
	values = append(values, load())
	for range r.IntN(cputest.Pick(r, 3, 12)) {
		x, y := values[len(values)-1], recent()
		if r.IntN(2) == 0 {
			y = load()
		}
		if x.Type() == tensor.Bool && r.IntN(2) == 0 {
			x = x.Cast(tensor.Float16)
		}
		switch same := y.Cast(x.Type()); r.IntN(11) {
		case 0, 1:
			x = x.Add(same)
		case 2:
			x = same.Max(x)
		case 3:
			x = x.Lt(same)
		case 4:
			x = recent().Select(x, same)
		case 5:
			x = x.Cast(dtype())
		case 6:
			job.Params = append(job.Params, tensor.FloatScalar(float64(r.IntN(5))/2))
			x = y.Select(b.Param(x.Type()), x).Mul(x.Const(2))
		case 7:
			index := backend.Operand{Offset: r.IntN(9), Sizes: sizes, Strides: cputest.Strides(r, sizes, true)}
			index.Strides[r.IntN(len(sizes))] *= -1
			job.In = append(job.In, index)
			position := b.Input(0).Load()
			if x = position.Mod(position.Const(37)).Cast(x.Type()).Add(x); r.IntN(2) == 0 {
				x = gather(position)
			}
		case 8, 9:
			x = gather(y)
		case 10:
			x = x.Check(y.Cast(tensor.Float32).Ne(b.Const(tensor.Float32, tensor.FloatScalar(2.75))), expr.ErrValue)
		}
		values = append(values, x)
	}
	for i := range cputest.Pick(r, 1, 1, 1, 2, 3) {
		out, value := cputest.Output(r, dtype(), sizes), recent()
		if i == 0 {
			value = values[len(values)-1]
			if r.IntN(4) == 0 { // in place
				job.In[0] = cputest.Fill(cputest.Output(r, job.In[0].DType, sizes), func() tensor.Scalar {
					return tensor.IntScalar(r.Int64N(9))
				})
				out = job.In[0]
			}
		}
		b.Store(value, out.DType)
		job.Out = append(job.Out, out)
	}
	job.Program = b.Program()
	return &job
}

func TestRandomJobs(t *testing.T) {
	cputest.EachSet(t, func(t *testing.T, r *rand.Rand) {
		for range cputest.Rounds(640) {
			cputest.Compare(t, randomJob(r, cputest.Sizes(r, 1+r.IntN(4), 1000)), cputest.Unlimited(Run), interpret, 0)
		}
	})
}

func TestLargeJobs(t *testing.T) {
	cputest.EachSet(t, func(t *testing.T, r *rand.Rand) {
		shapes := [][]int{{30011}, {131, 197}, {3, 9001}, {7001, 3}, {3, 67, 133}, {2, 3, 2, 2, 3, 2, 2, 2, 3, 2, 2, 2}}
		for range cputest.Rounds(40) {
			cputest.Compare(t, randomJob(r, cputest.Pick(r, shapes...)), cputest.Unlimited(Run), interpret, 0)
		}
	})
}

func TestStreamedOutputs(t *testing.T) {
	defer func(old int) { streamFrom = old }(streamFrom)
	streamFrom = 0
	cputest.EachSet(t, func(t *testing.T, r *rand.Rand) {
		for range cputest.Rounds(100) {
			cputest.Compare(t, randomJob(r, cputest.Sizes(r, 1+r.IntN(3), 10000)), cputest.Unlimited(Run), interpret, 0)
		}
	})
}

// Every bit pattern, signalling NaNs included, survives a strided copy and a select.
func TestMovesKeepBits(t *testing.T) {
	cputest.EachSet(t, func(t *testing.T, r *rand.Rand) {
		for range cputest.Rounds(200) {
			dtype := cputest.Pick(r, tensor.Uint8, tensor.Float16, tensor.BFloat16, tensor.Float32, tensor.Float64)
			sizes, size := cputest.Sizes(r, 2, 20000), dtype.Size()
			sizes[1] = cputest.Pick(r, sizes[1], sizes[1], 2) // pairs have a routine of their own
			in, out := cputest.New(dtype, sizes, cputest.Strides(r, sizes, true)), cputest.Output(r, dtype, sizes)
			from, to := hostmem.Bytes(in.Block), hostmem.Bytes(out.Block)
			for i := range from {
				from[i] = byte(r.Uint32()) | cputest.Pick[byte](r, 0, 0x7c, 0x7f, 0x80)
			}
			var b expr.Builder
			x := b.Input(dtype).Load()
			b.Store(b.Param(tensor.Bool).Select(x, x.Const(1)), dtype)
			job := backend.Map{In: []backend.Operand{in}, Params: []tensor.Scalar{tensor.BoolScalar(true)}}
			job.Program = cputest.Pick(r, b.Program(), expr.Copy(dtype, dtype))
			if err := Run(&backend.Pointwise{Map: job, Out: []backend.Operand{out}}, 0); err != nil {
				t.Fatal(err)
			}
			for i := range tensor.Numel(sizes) {
				got, want := to[out.Position(i)*size:][:size], from[in.Position(i)*size:][:size]
				if !bytes.Equal(got, want) {
					t.Fatalf("element %d of %+v, from %+v: got %x, want %x", i, out, in, got, want)
				}
			}
		}
	})
}

// Each idiom gives what its instructions do, whichever of its arguments vary.
func TestIdioms(t *testing.T) {
	cputest.EachSet(t, func(t *testing.T, r *rand.Rand) {
		for _, id := range idiom.All() {
			for range cputest.Rounds(32) {
				var (
					b    expr.Builder
					job  backend.Pointwise
					args []expr.Expr
				)
				p, dtype := id.Program, id.Program.Inputs[0]
				if dtype == f32 {
					dtype = cputest.Pick(r, f32, tensor.Float16, tensor.BFloat16)
				}
				sizes := []int{1 + r.IntN(3), 1 + r.IntN(300)}
				for i, dtype := range append(id.Inputs(dtype), slices.Repeat([]tensor.DType{dtype}, len(p.Params))...) {
					if dtype == tensor.Uint8 && r.IntN(8) == 0 {
						dtype = tensor.Int16 // which the routine must not be given
					}
					in := cputest.Input(r, dtype, sizes)
					if i >= len(p.Inputs) && r.IntN(8) > 0 {
						in.Strides[1] = 0
					}
					cputest.Sprinkle(r, in, math.NaN(), math.Inf(1), math.Inf(-1), 0.3, 1000, -1000)
					job.In, args = append(job.In, in), append(args, b.Input(dtype).Load())
				}
				result := b.Inline(p, func(in expr.Instr, _ expr.Expr) expr.Expr {
					if in.Op == expr.Param {
						return args[len(p.Inputs)+int(in.Imm)]
					}
					return args[in.Imm]
				})[0]
				if result.Type() == tensor.Bool {
					dtype = tensor.Bool
				}
				b.Store(result, dtype)
				job.Program, job.Out = b.Program(), []backend.Operand{cputest.Output(r, dtype, sizes)}
				cputest.Compare(t, &job, cputest.Unlimited(Run), interpret, 2e-6)
			}
		}
	})
}

func TestIdiomsAreOneStep(t *testing.T) {
	if isa.Current() == isa.Portable {
		t.Skip("only assembly has routines for idioms")
	}
	for _, id := range idiom.All() {
		if programOf(id.Program).single == nil {
			t.Errorf("%s takes several steps", id.Name)
		}
	}
}

func TestSmallJobOfOneStepDoesNotAllocate(t *testing.T) {
	var b expr.Builder
	b.Store(b.Input(f32).Load().Mul(b.Param(f32)), f32)
	x := []backend.Operand{cputest.New(f32, []int{16}, nil)}
	job := &backend.Pointwise{Out: x}
	job.Program, job.In, job.Params = b.Program(), x, []tensor.Scalar{tensor.FloatScalar(1)}
	if allocations := testing.AllocsPerRun(10, func() { _ = Run(job, 0) }); allocations != 0 {
		t.Errorf("a call makes %v allocations", allocations)
	}
}

// Gathers by an index that runs backward,
// and by offsets that vary along only rows or only columns, have paths of their own.
func TestRegularGathers(t *testing.T) {
	cputest.EachSet(t, func(t *testing.T, r *rand.Rand) {
		for range cputest.Rounds(200) {
			dtype, sizes := cputest.Pick(r, tensor.DTypes()...), []int{1 + r.IntN(100), 1 + r.IntN(150)}
			rows, cols := sizes[0], sizes[1]
			source := cputest.New(dtype, sizes, nil)
			cputest.Fill(source, func() tensor.Scalar { return tensor.IntScalar(r.Int64N(100)) })
			offsets := backend.Operand{Offset: cols - 1, Sizes: sizes, Strides: []int{0, -1}}
			source.Window, source.Strides = rows*cols, []int{cols, 0}
			if kind, limit := r.IntN(3), cols; kind > 0 {
				if offsets = cputest.New(tensor.Int64, sizes, []int{0, 1}); kind == 2 {
					offsets = cputest.New(tensor.Int64, sizes, []int{1, 0})
					source.Strides, limit = []int{0, 1}, rows*cols
				}
				cputest.Fill(offsets, func() tensor.Scalar { return tensor.IntScalar(int64(r.IntN(limit+2) - 1)) })
			}
			var b expr.Builder
			b.Store(b.Input(dtype).Gather(b.Input(offsets.DType).Load()), dtype)
			job := &backend.Pointwise{Out: []backend.Operand{cputest.New(dtype, sizes, nil)}}
			job.Program, job.In = b.Program(), []backend.Operand{source, offsets}
			cputest.Compare(t, job, cputest.Unlimited(Run), interpret, 0)
		}
	})
}

// Offsets that are mostly near their neighbours are gathered by shuffles, up to both ends of the window.
func TestNearbyGathers(t *testing.T) {
	cputest.EachSet(t, func(t *testing.T, r *rand.Rand) {
		for range cputest.Rounds(200) {
			sizes, length := []int{1 + r.IntN(5), 1 + r.IntN(400)}, 1+r.IntN(300)
			source := cputest.Fill(cputest.New(f32, []int{sizes[0], length}, nil), func() tensor.Scalar {
				return tensor.IntScalar(r.Int64N(1000))
			})
			source.Sizes, source.Strides, source.Window = sizes, []int{length, 0}, sizes[0]*length
			offsets := cputest.New(tensor.Int64, sizes, []int{0, 1})
			next, step, jumps := r.IntN(6)-3, 1+r.IntN(4), cputest.Pick(r, 20, 1000)
			for i := range sizes[1] {
				offsets.DType.Store(hostmem.Bytes(offsets.Block), offsets.Position(i), tensor.IntScalar(int64(next)))
				if next += r.IntN(step+1) - r.IntN(9)/8; r.IntN(jumps) == 0 {
					next = cputest.Pick(r, r.IntN(length), r.IntN(length), next+1<<32, math.MinInt64+1<<20)
				}
			}
			var b expr.Builder
			b.Store(b.Input(f32).Gather(b.Input(tensor.Int64).Load()), f32)
			job := &backend.Pointwise{Out: []backend.Operand{cputest.New(f32, sizes, nil)}}
			job.Program, job.In = b.Program(), []backend.Operand{source, offsets}
			cputest.Compare(t, job, cputest.Unlimited(Run), interpret, 0)
		}
	})
}

// A program with much work that is the same for every row gets blocks of another shape.
func TestWorkThatRowsShare(t *testing.T) {
	var b expr.Builder
	x, y := b.Input(f32).Load(), b.Input(f32).Load()
	b.Store(x.Add(y.Abs().Floor().Neg().Max(y)), f32)
	cputest.EachSet(t, func(t *testing.T, r *rand.Rand) {
		for range cputest.Rounds(16) {
			sizes := []int{1 + r.IntN(40), 2*deepCols + r.IntN(400)}
			job := &backend.Pointwise{Out: []backend.Operand{cputest.New(f32, sizes, nil)}}
			job.In = []backend.Operand{cputest.Input(r, f32, sizes), cputest.Input(r, f32, sizes)}
			job.Program, job.In[1].Strides[0] = b.Program(), 0
			cputest.Compare(t, job, cputest.Unlimited(Run), interpret, 0)
		}
	})
}

func TestFinish(t *testing.T) {
	var b expr.Builder
	b.Store(b.Input(f32).Load().Add(b.Input(f32).Load()).Mul(b.Param(f32)), tensor.Float16)
	program := b.Program()
	cputest.EachSet(t, func(t *testing.T, r *rand.Rand) {
		for range cputest.Rounds(200) {
			sizes := cputest.Sizes(r, 3, 20000)
			origin, box := make([]int, 3), make([]int, 3)
			for d, size := range sizes {
				origin[d] = r.IntN(size)
				box[d] = 1 + r.IntN(size-origin[d])
			}
			job := &backend.Pointwise{Out: []backend.Operand{cputest.Output(r, tensor.Float16, sizes)}}
			job.In = []backend.Operand{cputest.Input(r, tensor.Float32, box), cputest.Input(r, tensor.Float32, sizes)}
			job.Program, job.Params = program, []tensor.Scalar{tensor.FloatScalar(0.5)}
			cputest.Compare(t, job, func(job *backend.Pointwise) error {
				tile := &job.In[0]
				Finish(&job.Map, &job.Out[0], &Tile{hostmem.Address(tile), tile.DType, origin, box, tile.Strides})
				return nil
			}, func(job *backend.Pointwise) error {
				for _, o := range []*backend.Operand{&job.In[1], &job.Out[0]} {
					o.Offset, o.Sizes = o.Offset+block.Position(origin, o.Strides), box
				}
				return interpret(job)
			}, 0)
		}
	})
}

func TestCopy(t *testing.T) {
	for _, n := range []int{1, 1000, 1<<20 + 3} {
		src, dst := make([]byte, n), make([]byte, n+1)
		_, _ = rand.NewChaCha8([32]byte{}).Read(src)
		if Copy(dst[:n], src, 0); !slices.Equal(dst, append(src, 0)) {
			t.Errorf("a copy of %d bytes differs", n)
		}
	}
}

// A loader declares an input with some strides, or row-major without.
type loader func(dtype tensor.DType, strides ...int) expr.Input

// benchmarkJobs makes some typical jobs of rows × cols elements.
var benchmarkJobs = []struct {
	name  string
	build func(in loader, rows, cols int) expr.Expr
}{
	{"fill", func(in loader, _, _ int) expr.Expr { return in(f32, 0, 0).Load() }},
	{"copy", func(in loader, _, _ int) expr.Expr { return in(f32).Load() }},
	{"transpose", func(in loader, rows, _ int) expr.Expr { return in(f32, 1, rows).Load() }},
	{"add", func(in loader, _, _ int) expr.Expr { return in(f32).Load().Add(in(f32).Load()) }},
	{"addRow", func(in loader, _, _ int) expr.Expr {
		return in(f32).Load().Add(in(f32, 0, 1).Load())
	}},
	{"addTransposed", func(in loader, rows, _ int) expr.Expr {
		return in(f32).Load().Add(in(f32, 1, rows).Load())
	}},
	{"gelu", func(in loader, _, _ int) expr.Expr {
		x := in(f32).Load()
		return x.Mul(x.Const(0.5)).Mul(x.Mul(x.Const(0.7071)).Erf().Add(x.Const(1)))
	}},
}

const f32 = tensor.Float32

func BenchmarkRun(b *testing.B) {
	for _, kind := range benchmarkJobs {
		for _, side := range []int{4, 128, 256, 512, 1000, 2048, 3000, 4096} {
			b.Run(fmt.Sprint(kind.name, "/", side), func(b *testing.B) {
				var builder expr.Builder
				sizes, flat := []int{side, side}, true
				job := &backend.Pointwise{Out: []backend.Operand{cputest.Aligned(f32, sizes, nil)}}
				builder.Store(kind.build(func(dtype tensor.DType, strides ...int) expr.Input {
					job.In = append(job.In, cputest.Aligned(dtype, sizes, strides))
					flat = flat && !slices.Contains(strides, 1)
					return builder.Input(dtype)
				}, side, side), f32)
				job.Program = builder.Program()
				read, written := job.Operands(nil, nil)
				for _, o := range append(read, written...) {
					defer hostmem.Free(hostmem.Bytes(o.Block))
					if flat {
						o.Sizes, o.Strides = []int{side * side}, o.Strides[1:]
					}
				}
				b.ReportAllocs()
				for b.Loop() {
					_ = Run(job, 0)
				}
			})
		}
	}
}
