package parity

import (
	"math"
	"slices"
	"strings"

	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/tensor"
)

// guess draws one argument from its type and its name, to go with those before it.
func (d *draw) guess(a *dispatch.Argument) argument {
	switch {
	case a.IsOut() && !a.Type.List:
		return argument{tensor: d.guessOut(a)}
	case a.Type.Optional && (d.chance(0.35) || slices.Contains(alwaysNone, a.Name) || a.Type.Elem == "Generator"):
		return argument{}
	case a.HasDefault() && !a.Default.IsNone() && d.chance(0.3):
		if rank := len(d.lead); a.Name == "dim" && a.Default.Kind() == dispatch.KindInt && rank > 0 {
			d.dim = (a.Default.Int()%rank + rank) % rank
		}
		return argument{plain: a.Default}
	case a.Type.Kind() == dispatch.KindTensor:
		return argument{tensor: d.guessTensor(a.Name)}
	case a.Type.Kind() == dispatch.KindTensors:
		return argument{list: d.guessTensors()}
	}
	return argument{plain: d.guessPlain(a)}
}

// alwaysNone names optional arguments that no guess would suit.
var alwaysNone = []string{"pin_memory", "path", "sorter"}

// words has the strings that ATen's arguments of each name take.
var words = map[string][]string{
	"rounding_mode": {"floor", "trunc"},
	"approximate":   {"none", "tanh"},
	"reduce":        {"sum", "prod", "mean", "amax", "amin", "add", "multiply"},
	"mode":          {"constant", "reflect", "replicate", "circular"},
	"indexing":      {"ij", "xy"},
	"side":          {"left", "right"},
}

func (d *draw) guessPlain(a *dispatch.Argument) dispatch.Value {
	switch a.Type.Kind() {
	case dispatch.KindInt:
		return dispatch.Int(d.guessInt(a.Name))
	case dispatch.KindInts:
		return dispatch.Ints(d.guessInts(a))
	case dispatch.KindFloat:
		return d.guessNumber(a)
	case dispatch.KindFloats:
		return dispatch.Floats([]float64{d.Float64(), d.NormFloat64(), 2}[:d.between(1, 3)])
	case dispatch.KindBool:
		return dispatch.Bool(d.chance(0.5))
	case dispatch.KindBools:
		return dispatch.Bools(slices.Repeat([]bool{d.chance(0.5)}, max(a.Type.Len, 1)))
	case dispatch.KindDType:
		return dispatch.DType(pick(d, d.dtype, pick(d, d.dtypes...)))
	case dispatch.KindDevice:
		return dispatch.Device(tensor.CPU)
	case dispatch.KindMemoryFormat:
		format := pick(d, tensor.Contiguous, tensor.Preserve, tensor.ChannelsLast, tensor.ChannelsLast3D)
		return dispatch.MemoryFormat(format)
	}
	switch {
	case a.Type.Elem == "Layout":
		return dispatch.String("strided")
	case words[a.Name] != nil:
		return dispatch.String(pick(d, words[a.Name]...))
	case a.HasDefault():
		return a.Default
	}
	return dispatch.String("text")
}

// fromEitherEnd returns a position among n, sometimes counted from the end.
func (d *draw) fromEitherEnd(i, n int) int { return pick(d, i, i, i-max(n, 1)) }

func (d *draw) guessInt(name string) int {
	rank, n := len(d.lead), d.extent()
	switch {
	case name == "dim" || name == "dimension":
		return d.fromEitherEnd(d.dim, rank)
	case strings.Contains(name, "dim") || strings.HasPrefix(name, "axis") || name == "source" || name == "destination":
		return d.fromEitherEnd(d.between(0, rank-1), rank)
	case name == "index" || name == "start" || name == "end":
		return d.fromEitherEnd(d.between(0, n-1), n)
	case name == "split_size":
		return d.between(max(n/8, 1), n+1)
	case name == "k" || name == "length" || name == "size":
		return d.between(1, pick(d, n, min(n, 5)))
	case name == "steps" || name == "high" || d.has("device") && (name == "n" || name == "m"):
		return pick(d, n, tensor.Numel(d.lead))
	case name == "offset" || name == "diagonal" || name == "low":
		return d.between(-3, 3)
	}
	return pick(d, 0, 1, 1, 2, 2, 3, 4, -1)
}

func (d *draw) guessInts(a *dispatch.Argument) []int {
	rank, n := len(d.lead), max(a.Type.Len, d.spatial(), 1)
	size := d.get("size").plain.Ints()
	switch a.Name {
	case "dim", "dims", "source", "destination":
		dims := d.Perm(rank)[:pick(d, rank, d.between(min(1, rank), rank))]
		twin := slices.Concat(d.get("shifts").plain.Ints(), d.get("source").plain.Ints()) // a list that it must match
		if len(twin) > 0 && len(twin) <= rank {
			dims = d.Perm(rank)[:len(twin)]
		} else if a.Name == "dims" && d.chance(0.15) {
			return d.several(d.between(1, rank+1), 1, 2)
		}
		for i := range dims {
			dims[i] = d.fromEitherEnd(dims[i], rank)
		}
		return dims
	case "size", "shape", "sizes":
		if d.has("dim") {
			return d.factors(d.extent())
		}
		expanded := append(d.several(d.IntN(2), 1, 3), d.lead...)
		for i := range expanded {
			expanded[i] = max(expanded[i], d.between(1, 2))
		}
		return pick(d, d.lead, d.factors(tensor.Numel(d.lead)), expanded, d.broadcastable(d.lead))
	case "split_sizes", "split_size", "indices":
		return d.partition(d.extent())
	case "shifts":
		return d.several(d.between(1, rank), -5, 5)
	case "repeats":
		return d.several(rank+d.IntN(2), 1, 2)
	case "output_size":
		sizes := d.several(n, 1, 6)
		for i := 0; i < n && n <= rank; i++ {
			from := d.lead[rank-n+i]
			sizes[i] = max(pick(d, sizes[i], from/2, 2*from, d.between(1, 2*from)), 1)
		}
		return sizes
	case "pad":
		return d.several(2*d.between(1, min(rank, 3)), pick(d, 0, 0, -1), 2)
	case "padding":
		return d.several(n, 0, pick(d, 1, 1, 2))
	case "dilation":
		return d.several(n, 1, pick(d, 1, 2))
	case "stride":
		if size != nil {
			return pick(d, tensor.AppendStrides(nil, size), d.permutedStrides(size), d.several(len(size), 0, 3))
		}
		return d.several(n, 1, 3)
	case "kernel_size":
		return d.several(n, 1, pick(d, 2, 3, 5))
	}
	if a.Type.Len == 0 {
		n = pick(d, rank, d.between(1, 3))
	}
	return d.several(n, pick(d, 0, 1), 3)
}

// guessNumber draws a float or a Scalar.
func (d *draw) guessNumber(a *dispatch.Argument) dispatch.Value {
	isScalar := a.Type.Elem == "Scalar"
	switch {
	case a.Name == "eps":
		return dispatch.Float(pick(d, 1e-5, 1e-3, 0.1))
	case a.Name == "ord" || a.Name == "p" && (isScalar || d.named("dist")):
		return dispatch.Float(pick(d, 0, 1, 2, 2, 3, 0.5, math.Inf(1), math.Inf(-1)))
	case a.Name == "p" || a.Name == "momentum" || strings.HasPrefix(a.Name, "dropout"):
		return dispatch.Float(pick(d, 0, 0.125, 0.3, 0.5, 1))
	case strings.HasPrefix(a.Name, "scale"):
		return dispatch.Float(pick(d, 0.25, 0.5, 0.7, 1, 1.5, 2))
	case a.Name == "end" && isScalar && d.dtype.Size() > 1 && d.chance(0.7):
		return dispatch.Int(min(tensor.Numel(d.lead), 30_000))
	case isScalar && d.dtype == tensor.Bool && d.chance(0.7):
		return dispatch.Bool(d.chance(0.6))
	case isScalar && (d.chance(0.3) || !d.dtype.IsFloat() && d.chance(0.75)):
		return dispatch.Int(pick(d, 0, 1, 2, 2, 3, 5, 7, -1, -2, -3))
	case isScalar && d.flavour == special && d.chance(0.25):
		return dispatch.Float(pick(d, specialFloats...))
	}
	arbitrary := math.Round(d.NormFloat64()*2000) / 1000
	return dispatch.Float(pick(d, 0, 1, 2, 0.5, 0.5, -0.5, -1, 3, 0.1, 2.5, -1.75, arbitrary))
}

func (d *draw) guessTensor(name string) *operand {
	index := d.get("index").tensor
	switch {
	case strings.Contains(name, "mask") || name == "condition":
		return &operand{dtype: tensor.Bool, shape: d.broadcastable(d.lead)}
	case (name == "index" || name == "indices") && !d.has("dim"):
		return d.indices(tensor.Numel(d.lead), d.shape(d.rank())...)
	case name == "index" || name == "indices":
		n := d.between(1, min(2*d.extent(), d.extent()+50))
		return d.indices(d.extent(), pick(d, []int{n}, d.along(n), d.along(min(n, d.extent())))...)
	case index != nil && name != "value" && len(index.shape) == 1:
		return d.operand(d.along(index.shape[0])...)
	case index != nil && name != "value":
		return d.operand(index.shape...)
	case name == "value" && d.chance(0.7):
		return d.operand()
	}
	o := d.operand(d.relatedShape()...)
	if d.chance(0.12) {
		o.dtype = pick(d, d.dtypes...)
	}
	return o
}

// relatedShape returns a shape that a second tensor is likely to need. Most broadcast with the first.
func (d *draw) relatedShape() []int {
	switch p := d.Float64(); {
	case p < 0.45 || len(d.lead) == 0:
		return d.lead
	case p < 0.7:
		return d.broadcastable(d.lead)
	}
	kept := slices.Repeat([]int{1}, len(d.lead))
	kept[d.dim] = d.extent()
	return pick(d,
		[]int{d.extent()}, []int{1}, kept, d.along(d.between(1, d.extent())), d.factors(tensor.Numel(d.lead)),
		slices.Delete(slices.Clone(d.lead), d.dim, d.dim+1), append(d.several(1, 2, 3), d.lead...),
	)
}

// guessTensors draws tensors that can be stacked, joined along d.dim, or broadcast.
func (d *draw) guessTensors() []*operand {
	list := make([]*operand, d.between(1, 4))
	joined, mixed := d.chance(0.5), d.chance(0.15)
	for i := range list {
		if list[i] = d.operand(d.lead...); joined && i > 0 {
			list[i].shape = d.along(pick(d, 1, d.between(0, d.extent())))
		}
		if mixed {
			list[i].dtype = pick(d, d.dtypes...)
		}
	}
	return list
}

// guessOut draws an empty tensor for a result, with a likely dtype. Once the result's shape is known, it may get that.
func (d *draw) guessOut(a *dispatch.Argument) *operand {
	o := d.operand(0)
	first := slices.IndexFunc(d.schema.Args, func(a dispatch.Argument) bool { return a.IsOut() })
	switch dtype := d.get("dtype").plain.DType(); {
	case a != &d.schema.Args[first] && d.chance(0.8):
		o.dtype = tensor.Int64
	case dtype != 0:
		o.dtype = dtype
	case d.chance(0.3):
		o.dtype = pick(d, tensor.Bool, tensor.Int64, pick(d, d.dtypes...))
	}
	return o
}

// spoil makes one argument something that the operator may not expect.
func (d *draw) spoil() {
	if len(d.args) == 0 {
		return
	}
	oddInt := pick(d, -1, 0, -7, 70, 1<<31, 1<<40, math.MaxInt64, math.MinInt64)
	a := &d.args[d.IntN(len(d.args))]
	if at := max(d.schema.Index("index"), d.schema.Index("indices")); at >= 0 && d.chance(0.6) {
		a = &d.args[at]
	} else if d.dtype.IsInt() && d.chance(0.5) {
		d.flavour = whole // for a zero divisor
		return
	}
	o := a.tensor
	if len(a.list) > 0 {
		o = pick(d, a.list...)
	}
	switch kind := a.plain.Kind(); {
	case o != nil && o.dtype == tensor.Int64 && o.element != nil:
		valid, bad := o.element, float64(pick(d, -1, 1<<20, -1<<20, 1<<40))
		o.element = func(i int) float64 { return pick(d, valid(i), bad) }
	case o != nil && d.chance(0.4):
		o.dtype = pick(d, d.dtypes...)
	case o != nil:
		o.shape = d.several(pick(d, len(o.shape), d.IntN(4)), pick(d, 0, 1), 4)
	case kind == dispatch.KindInt:
		a.plain = dispatch.Int(oddInt)
	case kind == dispatch.KindFloat:
		a.plain = dispatch.Float(pick(d, -1, 0, math.NaN(), math.Inf(1), 1e10))
	case kind == dispatch.KindInts:
		list := append(slices.Clone(a.plain.Ints()), 1)
		list[d.IntN(len(list))] = oddInt
		a.plain = dispatch.Ints(list[:pick(d, len(list)-1, len(list)-1, d.between(0, len(list)))])
	case kind == dispatch.KindString:
		a.plain = dispatch.String("nonsense")
	}
}
