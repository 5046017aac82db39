package matrix

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/cputest"
	"github.com/aten/aten/backend/cpu/internal/hostmem"
	"github.com/aten/aten/backend/cpu/internal/isa"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

// A trial is one random job, checked against a plain definition.
type trial struct {
	*testing.T
	*rand.Rand
}

// trials runs f for n seeds, or far fewer with -short.
func trials(t *testing.T, n int, f func(trial)) {
	if testing.Short() {
		n /= 30
	}
	for seed := range uint64(n) {
		if !t.Run(fmt.Sprint(seed), func(t *testing.T) { f(trial{t, rand.New(rand.NewPCG(seed, 1))}) }) {
			return
		}
	}
}

func succeed(tb testing.TB, err error) {
	if err != nil {
		tb.Helper()
		tb.Fatal(err)
	}
}

func oneOf[T any](t trial, choices ...T) T { return choices[t.IntN(len(choices))] }

func (t trial) oneIn(n int) bool { return t.IntN(n) == 0 }

// size returns a number from 1 to limit, as likely to have one order of magnitude as another.
func (t trial) size(limit int) int {
	n := int(math.Pow(float64(limit+1), t.Float64()))
	if n > 16 && t.oneIn(3) {
		n &^= 15
	}
	return n
}

func (t trial) floatType() tensor.DType {
	return oneOf(t, tensor.Float32, tensor.Float32, tensor.Float32, tensor.Float64, tensor.Float16, tensor.BFloat16)
}

func (t trial) numberType() tensor.DType {
	if t.oneIn(6) {
		return oneOf(t, tensor.Uint8, tensor.Int8, tensor.Int16, tensor.Int32, tensor.Int64)
	}
	return t.floatType()
}

// guard fills the memory around and between elements. As any float it is a NaN.
const guard = 0xff

// blank returns an operand full of guard bytes. Its dimensions usually lie in
// the given order, outermost first, but may lie in any, and may have gaps.
func (t trial) blank(dtype tensor.DType, sizes, order []int) backend.Operand {
	o := backend.Operand{DType: dtype, Offset: oneOf(t, 0, 3, 16), Sizes: sizes, Strides: make([]int, len(sizes))}
	if order == nil {
		order = []int{0, 1, 2, 3, 4}[:len(sizes)]
	}
	if t.oneIn(6) {
		order = t.Perm(len(sizes))
	}
	stride, gaps := 1, t.oneIn(4)
	for _, d := range slices.Backward(order) {
		if gaps && t.oneIn(3) {
			stride++
		}
		if o.Strides[d] = stride; sizes[d] == 1 && t.oneIn(3) {
			o.Strides[d] = t.IntN(3)
		}
		stride *= sizes[d]
	}
	memory := cputest.Fenced(t.T, (o.Offset+tensor.Span(sizes, o.Strides)+oneOf(t, 0, 20))*dtype.Size(), !t.oneIn(4))
	for i := range memory {
		memory[i] = guard
	}
	o.Block = &tensor.HostBlock{Bytes: memory}
	return o
}

// input returns an operand of small whole numbers, whose sums of products are exact.
// The given dimensions have stride 0.
func (t trial) input(dtype tensor.DType, sizes, order []int, broadcast ...int) backend.Operand {
	stored := slices.Clone(sizes)
	for _, d := range broadcast {
		stored[d] = 1
	}
	o := t.blank(dtype, stored, order)
	least := -3
	if dtype == tensor.Uint8 || dtype == tensor.Bool {
		least = 0
	}
	fill(&o, func() float64 { return float64(least + t.IntN(4-least)) })
	for _, d := range broadcast {
		o.Strides[d] = 0
	}
	o.Sizes = sizes
	return o
}

// someOf returns each number below n with a chance of one in odds.
func (t trial) someOf(n, odds int) (dims []int) {
	for d := range n {
		if t.oneIn(odds) {
			dims = append(dims, d)
		}
	}
	return dims
}

// positions lists where o's elements are, in row-major order.
func positions(o *backend.Operand) []int {
	list := []int{o.Offset}
	for d, size := range o.Sizes {
		list = spread(list, size, o.Strides[d])
	}
	return list
}

func fill(o *backend.Operand, value func() float64) {
	for _, at := range positions(o) {
		o.DType.Store(hostmem.Bytes(o.Block), at, tensor.FloatScalar(value()))
	}
}

// valuesOf returns o's elements in row-major order.
func valuesOf(o *backend.Operand) (values []float64) {
	for _, at := range positions(o) {
		values = append(values, o.DType.Load(hostmem.Bytes(o.Block), at).Float())
	}
	return values
}

// dense returns a row-major operand, whose elements come from value.
func dense(dtype tensor.DType, value func() float64, sizes ...int) backend.Operand {
	block, _ := heap{}.Alloc(tensor.Numel(sizes) * dtype.Size())
	o := backend.Operand{Block: block, DType: dtype, Sizes: sizes, Strides: tensor.AppendStrides(nil, sizes)}
	if value != nil {
		fill(&o, value)
	}
	return o
}

// heap is the part of a device's memory that Pack uses.
type heap struct{ tensor.Memory }

func (heap) Alloc(n int) (tensor.Block, error) {
	return &tensor.HostBlock{Bytes: hostmem.Make[byte](n)}, nil
}

// output returns a blank output for results of a dtype, and perhaps an epilogue.
func (t trial) output(dtype tensor.DType, sizes, order []int) (backend.Operand, backend.Epilogue) {
	out := t.blank(oneOf(t, dtype, dtype.Wide()), sizes, order)
	if t.oneIn(3) {
		return out, backend.Epilogue{}
	}
	var b expr.Builder
	e := backend.Epilogue{In: make([]backend.Operand, 1)}
	x := b.Input(dtype.Wide()).Load()
	operand := func() expr.Expr {
		switch t.IntN(4) {
		case 0:
			return x.Const(float64(t.IntN(9) - 4))
		case 1:
			e.Params = append(e.Params, tensor.IntScalar(t.Int64N(9)-4))
			return b.Param(dtype)
		}
		stored := oneOf(t, dtype, dtype.Wide())
		e.In = append(e.In, t.input(stored, sizes, order, t.someOf(len(sizes), oneOf(t, 1, 2, 99))...))
		return b.Input(stored).Load()
	}
	for range t.IntN(4) {
		y := operand()
		x = oneOf(t, x.Add(y), y.Add(x), x.Mul(y), x.Max(y), y.Min(x), x.MulAdd(y, y), y.Sub(x), x.Sub(y).Add(x))
	}
	b.Store(x, out.DType)
	e.Program = b.Program()
	return out, e
}

// finished returns what an output should hold, given the exact results of a dtype in row-major order.
func (t trial) finished(results []float64, dtype tensor.DType, out *backend.Operand, e backend.Epilogue) []float64 {
	i := -1
	wide := dense(dtype.Wide(), func() float64 { i++; return results[i] }, out.Sizes...)
	job := backend.Pointwise{Map: e, Out: []backend.Operand{dense(out.DType, nil, out.Sizes...)}}
	if job.In = slices.Clone(e.In); e.Program == nil {
		job.Program, job.In = expr.Copy(wide.DType, out.DType), make([]backend.Operand, 1)
	}
	job.In[0] = wide
	if err := job.Interpret(hostmem.Bytes); err != nil {
		t.Fatal(err)
	}
	return valuesOf(&job.Out[0])
}

// onEverySet runs f on each instruction set, with varying numbers of threads.
func (t trial) onEverySet(f func()) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(oneOf(t, 1, 2, 3, 8)))
	for _, set := range isa.Available() {
		func() {
			defer isa.Use(set)()
			f()
		}()
	}
}

// expect checks that out holds the values, to within a tolerance, and nothing else. It leaves out blank again.
func (t trial) expect(out *backend.Operand, want []float64, tolerance float64) {
	t.Helper()
	memory, size := hostmem.Bytes(out.Block), out.DType.Size()
	blank := bytes.Repeat([]byte{guard}, size)
	for i, at := range positions(out) {
		got := out.DType.Load(memory, at).Float()
		if got != want[i] && !(math.Abs(got-want[i]) <= tolerance) && !(math.IsNaN(got) && math.IsNaN(want[i])) {
			t.Fatalf("%v: element %d of %v%v is %v, want %v", isa.Current(), i, out.DType, out.Sizes, got, want[i])
		}
		copy(memory[at*size:], blank)
	}
	if bytes.Count(memory, []byte{guard}) != len(memory) {
		t.Fatalf("%v: memory around the output was written", isa.Current())
	}
}

// pack replaces the weights of a job with their packed form, and reports whether there is one.
// It checks that they can be had back.
func (t trial) pack(job backend.Job, weights *backend.Operand) bool {
	block, err := Pack(job, heap{}, 0)
	if err != nil {
		return false
	}
	original := *weights
	*weights = dense(original.DType, nil, original.Sizes...)
	if product, ok := job.(*backend.MatMul); ok {
		clear(product.B.Strides[:len(product.B.Sizes)-2])
	}
	if Unpack(job, block, 0); !slices.Equal(valuesOf(weights), valuesOf(&original)) {
		t.Fatalf("%v: unpacked weights differ", isa.Current())
	}
	*weights = backend.Operand{Block: block, DType: original.DType, Packed: true, Sizes: original.Sizes}
	return true
}
