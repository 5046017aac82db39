package vulkan

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/tensor"
)

// A drawer makes operands in the host's memory.
type drawer struct{ *rand.Rand }

func newDrawer(seed int) drawer { return drawer{rand.New(rand.NewPCG(uint64(seed), 1))} }

func pick[T any](r drawer, choices ...T) T { return choices[r.IntN(len(choices))] }

// A layout is a way to lay out an operand.
type layout int

const (
	dense     layout = iota
	shifted          // dense, at an odd offset
	padded           // with gaps after each dimension
	permuted         // dense, in another order
	stepped          // every other element
	broadcast        // with some strides zero; only for inputs
)

func (r drawer) outputLayout() layout {
	return pick(r, dense, dense, dense, shifted, padded, permuted, stepped)
}
func (r drawer) inputLayout() layout {
	return pick(r, r.outputLayout(), r.outputLayout(), permuted, broadcast)
}

// operand returns an operand in a block that has a margin on each side, and that is filled by value.
func (r drawer) operand(dtype tensor.DType, sizes []int, l layout, value func() tensor.Scalar) backend.Operand {
	const margin = 32
	o := backend.Operand{DType: dtype, Offset: margin, Sizes: slices.Clone(sizes), Strides: make([]int, len(sizes))}
	order := r.Perm(len(sizes))
	if l != permuted {
		slices.Sort(order)
	}
	n := 1 + flag(l == stepped)
	for _, dim := range slices.Backward(order) {
		if l != broadcast || r.IntN(2) == 0 {
			o.Strides[dim] = n
			n = n*sizes[dim] + flag(l == padded)*pick(r, 0, 1, 16)
		}
	}
	o.Offset += flag(l == shifted)
	data := make([]byte, (n+2*margin+1)*dtype.Size())
	for i := range len(data) / dtype.Size() {
		dtype.Store(data, i, value())
	}
	o.Block = &tensor.HostBlock{Bytes: data}
	return o
}

// whole draws small whole numbers, of which sums are exact in any order.
func (r drawer) whole() tensor.Scalar { return tensor.IntScalar(int64(r.IntN(7) - 3)) }

func (r drawer) normal() tensor.Scalar { return tensor.FloatScalar(r.NormFloat64()) }

// sizes draws a shape of that rank with about n elements.
func (r drawer) sizes(rank, n int) []int {
	sizes := make([]int, rank)
	for i, dim := range r.Perm(rank) {
		size := max(int(math.Pow(float64(n), min((0.3+1.4*r.Float64())/float64(rank-i), 1))), 1)
		if i == rank-1 {
			size = n
		}
		if r.IntN(2) == 0 && size > 16 {
			size &^= 15
		}
		sizes[dim], n = size, max(n/size, 1)
	}
	return sizes
}

func (r drawer) dtype() tensor.DType {
	return pick(r, pick(r, tensor.DTypes()...), tensor.Float32, tensor.Int64)
}
func (r drawer) count() int { return pick(r, 1+r.IntN(300), 5000+r.IntN(20000), 40000+r.IntN(60000)) }

// valuesFor draws values that a combiner merges to the same result in any order.
func (r drawer) valuesFor(op backend.Combiner, dtype tensor.DType) func() tensor.Scalar {
	return func() tensor.Scalar {
		switch {
		case op == backend.Prod:
			return tensor.IntScalar(pick[int64](r, 1, -1))
		case op == backend.Sum:
			return r.whole()
		case dtype.IsFloat() && r.IntN(20000) == 0:
			return tensor.FloatScalar(math.NaN())
		}
		return tensor.IntScalar(int64(r.IntN(2000) - 1000))
	}
}

func (r drawer) combiner() backend.Combiner {
	return pick(r, backend.Sum, backend.Sum, backend.Prod, backend.Max, backend.Min)
}

// rowSizes draws sizes with few long rows, many short ones, or neither.
func (r drawer) rowSizes() []int {
	return pick(r, []int{1, r.count()}, []int{1 + r.count()/5, 5}, r.sizes(2, r.count()), r.sizes(4, r.count()))
}

func (r drawer) float() tensor.DType {
	return pick(r, tensor.Float32, tensor.Float32, tensor.Float16, tensor.BFloat16)
}

// awkward draws values of a dtype from all over its range. Floats are never denormal, which devices may flush.
func (r drawer) awkward(dtype tensor.DType) func() tensor.Scalar {
	return func() tensor.Scalar {
		if !dtype.IsFloat() {
			least, greatest := dtype.Limits()
			return pick(r, r.whole(), r.whole(), least, greatest,
				tensor.IntScalar(int64(r.IntN(140)-70)), tensor.IntScalar(int64(r.Uint64())>>r.IntN(64)))
		}
		exponents := 126
		if dtype == tensor.Float64 {
			exponents = 1022
		}
		v := pick(r, r.NormFloat64(), 4*r.NormFloat64(), 40*r.NormFloat64(), 1+r.NormFloat64()/1000,
			float64(r.IntN(20))/2, math.Ldexp(1+r.Float64(), r.IntN(60)-30),
			math.Ldexp(1+r.Float64(), r.IntN(2*exponents)-exponents), pick(r, 0, 1, 0.1, math.Inf(1), math.NaN()))
		return tensor.FloatScalar(v * pick(r, 1.0, -1))
	}
}
