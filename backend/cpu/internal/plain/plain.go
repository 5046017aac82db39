// Package plain runs jobs an element at a time, in the most obvious way. The fast kernels are tested against it.
package plain

import (
	"cmp"
	"math"
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/hostmem"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

func load(o *backend.Operand, i int) tensor.Scalar {
	return o.DType.Load(hostmem.Bytes(o.Block), o.Position(i))
}

func store(o *backend.Operand, i int, v tensor.Scalar) {
	if o.Present() {
		o.DType.Store(hostmem.Bytes(o.Block), o.Position(i), v)
	}
}

func isNaN(v tensor.Scalar) bool { return math.IsNaN(v.Float()) }

// combine merges two values, floats as Float64.
func combine(op backend.Combiner, a, b tensor.Scalar) tensor.Scalar {
	if op == backend.Replace {
		return b
	}
	ops := [...]expr.Op{expr.Add, expr.Mul, expr.Max, expr.Min}
	if a.DType() == tensor.Bool {
		ops = [...]expr.Op{expr.Or, expr.And, expr.Or, expr.And}
	}
	return expr.Instr{Op: ops[op], Type: a.DType()}.Eval(a, b, tensor.Scalar{})
}

// compare orders two values, with NaN above everything.
func compare(a, b tensor.Scalar) int {
	if a.DType() == tensor.Float64 {
		return cmp.Compare(-b.Float(), -a.Float())
	}
	return cmp.Compare(a.Int(), b.Int())
}

// Reduce runs a [backend.Reduce].
func Reduce(job *backend.Reduce) error {
	sizes, dtype := job.In[0].Sizes, job.Program.Outputs[0].DType
	values := temporary(dtype, sizes)
	if err := (&backend.Pointwise{Map: job.Map, Out: []backend.Operand{values}}).Interpret(hostmem.Bytes); err != nil {
		return err
	}
	n := tensor.Numel(sizes[job.Kept:])
	for row := range tensor.Numel(sizes[:job.Kept]) {
		result, index := load(&values, row*n), 0
		for i := 1; i < n; i++ {
			next := combine(job.Op, result, load(&values, row*n+i))
			if compare(next, result) != 0 && !isNaN(result) {
				index = i
			}
			result = next
		}
		if job.Divisor != 0 && dtype.IsFloat() {
			result = tensor.FloatScalar(result.Float() / job.Divisor)
		}
		store(&job.Out, row, result.To(dtype.Wide()))
		store(&job.Indices, row, tensor.IntScalar(int64(index)))
	}
	return nil
}

// Scan runs a [backend.Scan].
func Scan(job *backend.Scan) {
	var running tensor.Scalar
	for i := range tensor.Numel(job.In.Sizes) {
		if v := load(&job.In, i); i%last(job.In.Sizes) == 0 {
			running = v
		} else {
			running = combine(job.Op, running, v)
		}
		store(&job.Out, i, running)
	}
}

func last(sizes []int) int { return sizes[len(sizes)-1] }

// Sort runs a [backend.Sort].
func Sort(job *backend.Sort) {
	n, k := last(job.In.Sizes), last(job.Values.Sizes)
	order, values := make([]int, n), make([]tensor.Scalar, n)
	for row := range tensor.Numel(job.In.Sizes) / n {
		for i := range order {
			order[i], values[i] = i, load(&job.In, row*n+i)
		}
		slices.SortStableFunc(order, func(a, b int) int {
			if job.Descending {
				a, b = b, a
			}
			return compare(values[a], values[b])
		})
		for i, from := range order[:k] {
			store(&job.Values, row*k+i, values[from])
			store(&job.Indices, row*k+i, tensor.IntScalar(int64(from)))
		}
	}
}

// Scatter runs a [backend.Scatter].
func Scatter(job *backend.Scatter) {
	out, bytes := &job.Out, hostmem.Bytes(job.Out.Block)
	for i := range tensor.Numel(job.In.Sizes) {
		offset, position := int(load(&job.Offsets, i).Int()), out.Position(i)
		if offset >= 0 && offset < out.Offset+out.Window-position {
			position += offset
			out.DType.Store(bytes, position, combine(job.Op, out.DType.Load(bytes, position), load(&job.In, i)))
		}
	}
}

// Softmax runs a [backend.Softmax].
func Softmax(job *backend.Softmax) {
	n := last(job.In.Sizes)
	for first := 0; first < tensor.Numel(job.In.Sizes); first += n {
		row := floats(&job.In, first, n)
		top, sum := slices.Max(row), 0.0
		for _, x := range row {
			sum += math.Exp(x - top)
		}
		for i, x := range row {
			if x = x - top - math.Log(sum); !job.Log {
				x = math.Exp(x)
			}
			store(&job.Out, first+i, tensor.FloatScalar(x))
		}
	}
}

func floats(o *backend.Operand, first, n int) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = load(o, first+i).Float()
	}
	return values
}

// Norm runs a [backend.Norm].
func Norm(job *backend.Norm) error {
	sizes := job.In.Sizes
	n, results := tensor.Numel(sizes[job.Kept:]), temporary(job.In.DType.Wide(), sizes)
	for r := range tensor.Numel(sizes[:job.Kept]) {
		var mean, variance float64
		row := floats(&job.In, r*n, n)
		for _, x := range row {
			if !job.RMS {
				mean += x / float64(n)
			}
		}
		for _, x := range row {
			variance += (x - mean) * (x - mean) / float64(n)
		}
		rstd := 1 / math.Sqrt(variance+job.Epsilon)
		store(&job.Mean, r, tensor.FloatScalar(mean))
		store(&job.Rstd, r, tensor.FloatScalar(rstd))
		for i, x := range row {
			if x = (x - mean) * rstd; job.Weight.Present() {
				x *= load(&job.Weight, r*n+i).Float()
			}
			if job.Bias.Present() {
				x += load(&job.Bias, r*n+i).Float()
			}
			store(&results, r*n+i, tensor.FloatScalar(x))
		}
	}
	finish := backend.Pointwise{Map: job.Epilogue, Out: []backend.Operand{job.Out}}
	if finish.In = slices.Clone(finish.In); finish.Program == nil {
		finish.Program, finish.In = expr.Copy(results.DType, job.Out.DType), make([]backend.Operand, 1)
	}
	finish.In[0] = results
	return finish.Interpret(hostmem.Bytes)
}

func temporary(dtype tensor.DType, sizes []int) backend.Operand {
	return backend.Operand{
		Block: &tensor.HostBlock{Bytes: make([]byte, tensor.Numel(sizes)*dtype.Size())},
		DType: dtype, Sizes: sizes, Strides: tensor.AppendStrides(nil, sizes),
	}
}
