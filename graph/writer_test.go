package graph_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/aten/aten"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/graph"
	"github.com/aten/aten/tensor"
)

// A writer makes random calls. They depend on its seed and on layouts, and never on data.
type writer struct {
	*rand.Rand
	s         *aten.Scope
	values    []*aten.Tensor
	constants []*aten.Tensor
	log       []string
}

// call makes a call, and returns its first result, or nil if the arguments do not suit the operator.
func (w *writer) call(name string, args ...any) *aten.Tensor {
	results, err := w.s.Call("aten::"+name, args...)
	if err != nil {
		return nil
	}
	line := name
	for _, arg := range args {
		switch arg := arg.(type) {
		case *aten.Tensor:
			line += fmt.Sprintf(" v%d%v", slices.Index(w.values, arg), arg.Sizes())
		case aten.Keyword:
		default:
			line += fmt.Sprint(" ", dispatch.ValueOf(arg))
		}
	}
	w.log = append(w.log, fmt.Sprintf("v%d = %s", len(w.values), line))
	w.values = append(w.values, results[0].Tensor())
	return results[0].Tensor()
}

func (w *writer) arange(n int) *aten.Tensor {
	return w.call("arange", n, aten.Kw("device", w.constants[0].Device()))
}

// pick returns a float32 value, most often a recent one.
func (w *writer) pick() *aten.Tensor {
	for {
		back := w.IntN(len(w.values))
		if w.IntN(4) > 0 {
			back = min(back, w.IntN(2))
		}
		t := w.values[len(w.values)-1-back]
		if t.DType() == aten.Float32 && t.Numel() > 0 && t.Numel() < 4000 && t.Dim() < 6 &&
			!w.isConstant(t) {
			return t
		}
	}
}

// isConstant goes by the sizes of the constants, which are primes, since a trace has stand-ins for their storages.
func (w *writer) isConstant(t *aten.Tensor) bool {
	return slices.ContainsFunc(w.constants, func(c *aten.Tensor) bool { return c.StorageSize() == t.StorageSize() })
}

func choose[T any](w *writer, options ...T) T { return options[w.IntN(len(options))] }

// shaped returns a tensor of the given sizes: part of an earlier value if one is large enough, and else a constant.
func (w *writer) shaped(sizes ...int) *aten.Tensor {
	source, n := w.pick(), tensor.Numel(sizes)
	if source.Numel() < n || w.IntN(4) == 0 {
		return w.constant(sizes...)
	}
	if !slices.Equal(source.Sizes(), sizes) {
		start := w.IntN(source.Numel() - n + 1)
		source = w.call("reshape", w.call("narrow", w.call("reshape", source, []int{-1}), 0, start, n), sizes)
	}
	return source
}

// constant returns a view of a weight, or what is computed from nothing. It is
// not among the values, and so never written.
func (w *writer) constant(sizes ...int) *aten.Tensor {
	defer func(n int) { w.values = w.values[:n] }(len(w.values))
	source, n := choose(w, w.constants...), tensor.Numel(sizes)
	if source.Numel() < n || w.IntN(4) == 0 {
		return w.call("view", w.call("sin", w.arange(n)), sizes)
	}
	return w.call("view", w.call("narrow", source, 0, w.IntN(source.Numel()-n+1), n), sizes)
}

// beside returns a tensor that broadcasts to t.
func (w *writer) beside(t *aten.Tensor) *aten.Tensor {
	sizes := t.Sizes()
	for d := range sizes {
		if w.IntN(5) == 0 {
			sizes[d] = 1
		}
	}
	return w.shaped(sizes...)
}

// factors returns random sizes with the product n.
func (w *writer) factors(n, rank int) []int {
	sizes := slices.Repeat([]int{1}, rank)
	for prime := 2; n > 1; prime++ {
		for ; n%prime == 0; n /= prime {
			sizes[w.IntN(rank)] *= prime
		}
	}
	return sizes
}

func (w *writer) view(x *aten.Tensor) {
	d := w.IntN(max(x.Dim(), 1))
	switch size := append(x.Sizes(), 1)[d]; w.IntN(7) {
	case 0:
		w.call("permute", x, w.Perm(x.Dim()))
	case 1, 2:
		w.call("reshape", x, w.factors(x.Numel(), 1+w.IntN(4)))
	case 3:
		w.call("slice.Tensor", x, d, w.IntN(size), size-w.IntN(2), 1+w.IntN(2))
	case 4:
		w.call("select.int", x, d, w.IntN(size))
	case 5:
		w.call("expand", w.call("unsqueeze", x, d), slices.Insert(x.Sizes(), d, 2))
	default:
		w.call(choose(w, "contiguous", "clone", "alias"), x)
	}
}

func (w *writer) pointwise(x *aten.Tensor) {
	suffix := choose(w, "", "", "_")
	switch w.IntN(9) {
	case 0, 1:
		w.call(choose(w, "relu", "neg", "tanh", "sigmoid")+suffix, x)
	case 2, 3, 4:
		w.call(choose(w, "add", "sub", "mul")+suffix+".Tensor", x, w.beside(x))
	case 5:
		w.call("mul"+suffix+".Scalar", x, w.Float64())
	case 6:
		w.call("masked_fill"+suffix+".Scalar", x, w.call("gt.Scalar", w.constant(x.Sizes()...), 0.1), 0.5)
	case 7:
		w.call("copy_", choose(w, x, w.call("zeros_like", x)), choose(w, w.beside(x), w.call("tanh", x)))
	default:
		w.call("to.dtype", w.call("to.dtype", x, aten.Float64), aten.Float32)
	}
}

func (w *writer) combine(x *aten.Tensor) {
	d := w.IntN(max(x.Dim(), 1))
	switch size := append(x.Sizes(), 1)[d]; w.IntN(10) {
	case 0:
		w.call(choose(w, "mean.dim", "amax"), x, []int{d}, w.IntN(2) == 0)
	case 1:
		w.call(choose(w, "softmax.int", "cumsum", "sort"), x, d)
	case 2, 3:
		w.call("cat", []*aten.Tensor{x, choose(w, w.call("neg", x), w.shaped(x.Sizes()...))}, d)
	case 4:
		w.call("flip", x, []int{d})
	case 5:
		w.call("index_select", x, d, w.call("remainder.Scalar", w.arange(3), size))
	case 6:
		w.call(choose(w, "index_add", "index_add_", "index_copy"), x, d, w.arange(size), w.shaped(x.Sizes()...))
	case 7:
		w.call("layer_norm", x, x.Sizes()[max(d, 0):], nil, nil, 0.5)
	case 8:
		d = choose(w, d, -1)
		scale := w.call("rsqrt", w.call("add.Tensor", w.call("mean.dim", w.call("mul.Tensor", x, x), []int{d}, true),
			0.5))
		w.call("mul.Tensor", choose(w, x, x, w.shaped(x.Sizes()...)), scale)
	default:
		w.call("constant_pad_nd", x, []int{1, w.IntN(2)})
	}
}

// rare makes a call whose jobs have several outputs, windows, or operands that overlap themselves.
func (w *writer) rare(x *aten.Tensor) {
	if x.Dim() == 0 {
		return
	}
	d := w.IntN(x.Dim())
	switch size := x.Size(d); w.IntN(12) {
	case 0:
		windows := w.call("unfold", x, d, min(size, 2), 1)
		w.call(choose(w, "tanh", "clone"), windows)
		w.values[len(w.values)-2] = nil // since writing to elements that overlap has no defined result
	case 1:
		w.call(choose(w, "diagonal", "triu", "tril_"), x)
	case 2:
		w.call("view.dtype", w.call("clone", w.call("view.dtype", x, aten.Int32)), aten.Float32)
	case 3:
		w.call("fill_.Scalar", w.call("select.int", x, d, w.IntN(size)), w.Float64())
	case 4:
		w.call("index_put_", x, []*aten.Tensor{w.call("remainder.Scalar", w.arange(3), x.Size(0))}, w.constant(), true)
	case 5:
		w.call(choose(w, "max.dim", "cummax", "logcumsumexp"), x, d)
	case 6:
		w.call("var_mean.correction", x, []int{d}, aten.Kw("correction", 0))
	case 7:
		w.call("roll", x, []int{1}, []int{d})
	case 8:
		w.call("slice_scatter", x, w.call("neg", w.call("narrow", x, d, 0, 1)), d, size-1, size)
	case 9:
		w.call("group_norm", x, 1, nil, nil, 0.5)
	case 10:
		w.call(choose(w, "upsample_nearest2d", "adaptive_avg_pool2d"), x, []int{3, 5})
	default:
		if x.Dim() == 4 {
			w.call("conv_transpose2d.input", x, w.constant(x.Size(1), 2, 2, 2), nil, 2)
		}
	}
}

func (w *writer) multiply(x *aten.Tensor) {
	n := 1 + w.IntN(8)
	switch kind := w.IntN(6); {
	case x.Dim() == 0:
	case kind == 0:
		for range 1 + w.IntN(3) {
			w.call("linear", x, w.constant(n, x.Size(-1)), choose(w, nil, w.constant(n)))
		}
		w.call("cat", []*aten.Tensor{w.call("tanh", w.pick()), w.call("mul.Tensor", w.pick(), w.pick())})
	case kind == 1:
		w.call("matmul", x, w.shaped(append(x.Sizes()[:max(x.Dim()-2, 0)], x.Size(-1), n)...))
	case x.Dim() != 4:
		w.call("reshape", x, w.factors(x.Numel(), 4))
	case kind == 2:
		k := choose(w, 1, 3)
		w.call("conv2d", x, w.constant(n, x.Size(1), k, k), choose(w, nil, w.constant(n)), 1+w.IntN(2), k/2)
	case kind == 3:
		w.call(choose(w, "max_pool2d_with_indices", "avg_pool2d"), x, 2, 1, 1)
	default:
		w.attend(x, n)
	}
}

// heads returns keys or values for q, whose heads may be copies of fewer.
func (w *writer) heads(q *aten.Tensor, keys, features int) *aten.Tensor {
	batch, heads := q.Size(0), q.Size(1)
	if heads%2 != 0 || w.IntN(4) == 0 {
		return w.shaped(batch, heads, keys, features)
	}
	repeated := w.call("expand", w.shaped(batch, heads/2, 1, keys, features), []int{-1, -1, 2, -1, -1})
	return w.call("reshape", repeated, []int{batch, heads, keys, features})
}

// attend calls an attention, or spells one out in one of the ways that exported graphs do.
func (w *writer) attend(q *aten.Tensor, keys int) {
	k, v := w.heads(q, keys, q.Size(3)), w.heads(q, keys, 2)
	if w.IntN(4) == 0 {
		w.call("scaled_dot_product_attention", q, k, v)
		return
	}
	scores := w.call("matmul", choose(w, q, w.call("mul.Scalar", q, 0.5)), w.call("transpose.int", k, 2, 3))
	first := len(w.values) - 1
	for range w.IntN(3) {
		switch w.IntN(4) {
		case 0:
			scores = w.call("div.Scalar", scores, choose(w, 2, -2))
		case 1:
			scores = w.call("add.Tensor", scores, w.constant(q.Size(2), keys))
		case 2:
			mask := w.call("gt.Scalar", w.constant(q.Size(2), keys), 0.1)
			scores = w.call("masked_fill.Scalar", scores, mask, choose(w, -1, -1e35, math.Inf(-1)))
		default:
			scores = w.call("tanh", scores)
		}
	}
	weights := w.call("softmax.int", scores, -1)
	if w.IntN(2) == 0 {
		some := w.call("any.dim", w.call("logical_not", w.call("eq.Scalar", scores, math.Inf(-1))), -1, true)
		weights = w.call("where.self", w.call("logical_not", some), w.call("zeros_like", weights), weights)
	}
	result := w.call("matmul", weights, v)
	clear(w.values[first : len(w.values)-1]) // since nothing is to be made of an infinite score
	w.call("nan_to_num", result, 7)
}

// randomFunc returns the function with the given seed. It keeps a listing of its calls in log.
func randomFunc(seed uint64, constants []*aten.Tensor, log *[]string) graph.Func {
	return func(s *aten.Scope, inputs []*aten.Tensor) []*aten.Tensor {
		w := &writer{Rand: rand.New(rand.NewPCG(seed, 0)), s: s, values: slices.Clone(inputs), constants: constants}
		for range 2 + w.IntN(20) {
			choose(w, w.view, w.view, w.pointwise, w.pointwise, w.pointwise, w.combine, w.multiply, w.rare)(w.pick())
		}
		outputs := []*aten.Tensor{w.pick()}
		for range w.IntN(3) {
			outputs = append(outputs, w.pick())
		}
		*log = w.log
		return outputs
	}
}
