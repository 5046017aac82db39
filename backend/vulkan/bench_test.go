package vulkan

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/aten/aten/api"
	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

// A stand makes random operands on a device, for one benchmark.
type stand struct {
	*testing.B
	device *Device
	side   int // of a large square
}

// onStand runs a benchmark of the job that build makes. The rate counts each operand once.
func onStand(b *testing.B, name string, build func(s stand) backend.Job) {
	b.Run(name, func(b *testing.B) {
		s := stand{b, testDevice(b), 8192}
		if s.device.info.Kind == api.Software {
			s.side = 512
		}
		job, bytes := build(s), 0
		for _, o := range operandsOf(job) {
			_, n := o.Extent()
			bytes += n
		}
		b.SetBytes(int64(bytes))
		s.time(func() error { return backend.Run(s.device, job) })
	})
}

func (s stand) check(err error) {
	if err != nil {
		s.Fatal(err)
	}
}

// time warms up, and then queues all the calls and waits once.
func (s stand) time(call func() error) {
	s.check(call())
	s.check(s.device.Synchronize())
	s.ReportAllocs()
	s.ResetTimer()
	for range s.N {
		s.check(call())
	}
	s.check(s.device.Synchronize())
}

// uniform returns a dense operand of random numbers from 0 up to a limit.
func (s stand) uniform(dtype tensor.DType, limit float64, sizes ...int) backend.Operand {
	n := tensor.Numel(sizes)
	memory, err := s.device.scratch(n * dtype.Size())
	s.check(err)
	s.Cleanup(func() { s.device.release(memory) })
	var b expr.Builder
	i := b.Input(0).Load()
	x := i.Random(b.Param(tensor.Int64)).And(i.Const(1<<24 - 1)).Cast(tensor.Float32)
	b.Store(x.Mul(b.Param(tensor.Float32)), dtype)
	flat := backend.Operand{Block: memory, DType: dtype, Sizes: []int{n}, Strides: []int{1}}
	s.check(s.device.Pointwise(&backend.Pointwise{Out: []backend.Operand{flat}, Map: backend.Map{
		Program: b.Program(), In: []backend.Operand{{Sizes: flat.Sizes, Strides: flat.Strides}},
		Params: []tensor.Scalar{tensor.IntScalar(int64(memory.Address >> 8)), tensor.FloatScalar(limit / (1 << 24))},
	}}))
	return restride(flat, sizes, tensor.AppendStrides(nil, sizes)...)
}

func (s stand) random(dtype tensor.DType, sizes ...int) backend.Operand {
	return s.uniform(dtype, 10, sizes...)
}

func restride(o backend.Operand, sizes []int, strides ...int) backend.Operand {
	o.Sizes, o.Strides = sizes, strides
	return o
}

type formula func(x ...expr.Expr) expr.Expr

func (s stand) pointwise(f formula, in ...backend.Operand) backend.Job {
	var b expr.Builder
	var args []expr.Expr
	for _, o := range in {
		args = append(args, b.Input(o.DType).Load())
	}
	b.Store(f(args...), in[0].DType)
	return &backend.Pointwise{
		Map: backend.Map{Program: b.Program(), In: in}, Out: []backend.Operand{s.random(in[0].DType, in[0].Sizes...)},
	}
}

func first(x ...expr.Expr) expr.Expr { return x[0] }
func plus(x ...expr.Expr) expr.Expr  { return x[0].Add(x[1]) }

func BenchmarkInstruction(b *testing.B) {
	for _, dtype := range []tensor.DType{tensor.Float32, tensor.Float16, tensor.BFloat16, tensor.Int64} {
		for _, op := range []expr.Op{
			expr.Add, expr.Div, expr.FloorDiv, expr.Pow, expr.Sqrt, expr.Exp, expr.Log, expr.Sin, expr.Tanh, expr.Erf,
		} {
			if applies(op, dtype.Wide()) {
				onStand(b, fmt.Sprint(dtype, "/", op), func(s stand) backend.Job {
					in := []backend.Operand{s.random(dtype, s.side*s.side), s.random(dtype, s.side*s.side)}
					apply := func(x ...expr.Expr) expr.Expr { return x[0].Builder().Emit(op, dtype.Wide(), 0, x...) }
					return s.pointwise(apply, in[:op.Arity()]...)
				})
			}
		}
	}
}

func BenchmarkLayout(b *testing.B) {
	for _, dtype := range []tensor.DType{tensor.Float32, tensor.Float16, tensor.Int64, tensor.Uint8} {
		for _, odd := range []int{0, 3} {
			row := func(name string, build func(s stand, n int, x backend.Operand) backend.Job) {
				onStand(b, fmt.Sprint(dtype, "/", name, "+", odd), func(s stand) backend.Job {
					return build(s, s.side+odd, s.random(dtype, s.side+odd, s.side+odd))
				})
			}
			row("copy", func(s stand, n int, x backend.Operand) backend.Job {
				x.Offset = odd
				return s.pointwise(first, restride(x, []int{n*n - odd}, 1))
			})
			row("broadcast", func(s stand, n int, x backend.Operand) backend.Job {
				return s.pointwise(plus, x, restride(s.random(dtype, n), x.Sizes, 0, 1))
			})
			row("mask", func(s stand, n int, x backend.Operand) backend.Job {
				sizes := []int{8, 8, n / 64, n}
				return s.pointwise(func(x ...expr.Expr) expr.Expr { return x[1].Select(x[0].Const(1), x[0]) },
					restride(x, sizes, tensor.AppendStrides(nil, sizes)...),
					restride(s.uniform(tensor.Bool, 1, 8*n), sizes, n, 0, 0, 1))
			})
			row("transposed", func(s stand, n int, x backend.Operand) backend.Job {
				return s.pointwise(first, restride(x, x.Sizes, 1, n))
			})
			row("add-transposed", func(s stand, n int, x backend.Operand) backend.Job {
				return s.pointwise(plus, s.random(dtype, n, n), restride(x, x.Sizes, 1, n))
			})
		}
	}
}

// forRows runs a benchmark on one long row, many rows, many short rows, and columns.
func forRows(b *testing.B, shrink int, build func(s stand, x backend.Operand) backend.Job) {
	for _, dtype := range []tensor.DType{tensor.Float32, tensor.Float16} {
		for _, shape := range []string{"all", "rows", "odd-rows", "short-rows", "columns"} {
			onStand(b, fmt.Sprint(dtype, "/", shape), func(s stand) backend.Job {
				n := s.side / shrink
				length := cmp.Or(map[string]int{"all": n * n, "odd-rows": n + 3, "short-rows": 64}[shape], n)
				x := s.random(dtype, n*n/length, length)
				if shape == "columns" {
					x.Strides = []int{1, n}
				}
				return build(s, x)
			})
		}
	}
}

// like returns another operand of the same layout.
func (s stand) like(dtype tensor.DType, x backend.Operand) backend.Operand {
	return restride(s.random(dtype, x.Sizes...), x.Sizes, x.Strides...)
}

func (s stand) reduce(op backend.Combiner, x backend.Operand) *backend.Reduce {
	return &backend.Reduce{
		Map: backend.Map{Program: expr.Copy(x.DType, x.DType), In: []backend.Operand{x}},
		Op:  op, Kept: 1, Out: s.random(x.DType, x.Sizes[0]),
	}
}

func BenchmarkSum(b *testing.B) {
	forRows(b, 1, func(s stand, x backend.Operand) backend.Job { return s.reduce(backend.Sum, x) })
}

func BenchmarkArgmax(b *testing.B) {
	forRows(b, 1, func(s stand, x backend.Operand) backend.Job {
		job := s.reduce(backend.Max, x)
		job.Indices = s.random(tensor.Int64, x.Sizes[0])
		return job
	})
}

func BenchmarkScan(b *testing.B) {
	forRows(b, 1, func(s stand, x backend.Operand) backend.Job { return &backend.Scan{In: x, Out: s.like(x.DType, x)} })
}

func BenchmarkSort(b *testing.B) {
	forRows(b, 2, func(s stand, x backend.Operand) backend.Job {
		return &backend.Sort{In: x, Values: s.like(x.DType, x), Indices: s.like(tensor.Int64, x)}
	})
}

func BenchmarkTopK(b *testing.B) {
	forRows(b, 2, func(s stand, x backend.Operand) backend.Job {
		values := s.random(x.DType, x.Sizes[0], 10)
		return &backend.Sort{In: x, Values: values, Indices: s.like(tensor.Int64, values)}
	})
}

func BenchmarkScatter(b *testing.B) {
	for name, op := range map[string]backend.Combiner{"sum": backend.Sum, "replace": backend.Replace} {
		b.Run(name, func(b *testing.B) {
			forRows(b, 2, func(s stand, x backend.Operand) backend.Job {
				out := restride(s.random(x.DType, x.Sizes...), x.Sizes, x.Sizes[1], 0)
				out.Window = tensor.Numel(x.Sizes)
				offsets := s.uniform(tensor.Int64, math.Min(float64(x.Sizes[1]), 1<<24-1), x.Sizes...)
				offsets.Strides = x.Strides
				return &backend.Scatter{Op: op, In: x, Offsets: offsets, Out: out, Distinct: 1}
			})
		})
	}
}

// BenchmarkTiny times a dependent chain of small jobs, one at a time and as a recording of a hundred.
func BenchmarkTiny(b *testing.B) {
	inPlace := func(s stand) backend.Job {
		job := s.pointwise(plus, s.random(tensor.Float32, 16), s.random(tensor.Float32, 16)).(*backend.Pointwise)
		job.Out[0] = job.In[0]
		return job
	}
	onStand(b, "chain", inPlace)
	for name, prepare := range map[string]func(s stand, job backend.Job) func() error{
		"planning": func(s stand, job backend.Job) func() error {
			d := (&recording{device: s.device}).on(rehearsal{})
			return func() error { return backend.Run(d, job) }
		},
		"waiting": func(s stand, job backend.Job) func() error {
			return func() error { s.check(backend.Run(s.device, job)); return s.device.Synchronize() }
		},
		"chain-of-50": func(s stand, job backend.Job) func() error {
			return func() error {
				for range 50 {
					s.check(backend.Run(s.device, job))
				}
				return s.device.Synchronize()
			}
		},
		"replay-of-100": func(s stand, job backend.Job) func() error {
			r, err := s.device.Record(slices.Repeat([]backend.Job{job}, 100), nil)
			s.check(err)
			s.Cleanup(r.Close)
			return func() error { s.check(r.Run(nil)); return s.device.Synchronize() }
		},
	} {
		b.Run(name, func(b *testing.B) {
			s := stand{B: b, device: testDevice(b)}
			s.time(prepare(s, inPlace(s)))
		})
	}
}

func BenchmarkTransfer(b *testing.B) {
	data := make([]byte, 256<<20)
	for name, call := range map[string]func(*Device, tensor.Block) error{
		"upload":   func(d *Device, memory tensor.Block) error { return d.Upload(memory, 0, data) },
		"download": func(d *Device, memory tensor.Block) error { return d.Download(data, memory, 0) },
	} {
		b.Run(name, func(b *testing.B) {
			s := stand{B: b, device: testDevice(b)}
			memory := s.random(tensor.Float32, len(data)/4).Block
			b.SetBytes(int64(len(data)))
			s.time(func() error { return call(s.device, memory) })
		})
	}
}
