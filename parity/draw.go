package parity

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/tensor"
)

// A scale is about how large the tensors of a draw are.
type scale int

const (
	tiny  scale = iota // also empty and 0-dim
	small              // several dimensions of a few elements
	edge               // one or two sizes beside a multiple of a vector, a tile or a work group
	large              // enough for several tiles, groups and threads
)

// budgets has the most elements in a drawn shape, by scale.
var budgets = [...]int{tiny: 24, small: 400, edge: 5000, large: 150_000}

// edges are the sizes that kernels work in. Drawn sizes are these, and their neighbours.
var edges = []int{8, 16, 32, 48, 64, 128, 192, 256, 512, 1024, 2048, 4096, 16384, 65536, 131072}

// A draw is one guess at arguments for a schema. It knows an operator only by the types
// and names in that schema, and many guesses are rejected.
type draw struct {
	*rand.Rand
	schema  *dispatch.Schema
	scale   scale
	dtype   tensor.DType   // of most tensors
	dtypes  []tensor.DType // that others may have
	flavour flavour
	args    []argument

	lead []int // the shape of the first tensor, which the other arguments are fitted to
	dim  int   // a dimension of it, or 0
}

// An argument is a value being drawn.
type argument struct {
	drawn  bool
	plain  dispatch.Value
	tensor *operand
	list   []*operand // nil items are None
}

// An operand is a tensor that has no layout or elements yet.
type operand struct {
	dtype tensor.DType
	shape []int
	// element, if it is set, gives the elements in place of the draw's flavour.
	element func(i int) float64
	// ordered says that element depends on its argument, the row-major position.
	ordered bool
}

// fill draws every argument.
func (d *draw) fill() {
	d.args = make([]argument, len(d.schema.Args))
	for _, f := range families {
		if d.has(strings.Fields(f.arguments)...) {
			f.draw(d)
			break
		}
	}
	d.fitToLead()
	for i := range d.args {
		if !d.args[i].drawn {
			d.args[i] = d.guess(&d.schema.Args[i])
			d.args[i].drawn = true
		}
	}
}

// fitToLead sets d.lead and d.dim, and draws the first tensor unless a family has.
func (d *draw) fitToLead() {
	isInput := func(a dispatch.Argument) bool { return a.Type.Elem == "Tensor" && !a.IsOut() }
	first := slices.IndexFunc(d.schema.Args, isInput)
	if first >= 0 && d.args[first].tensor != nil {
		d.lead = d.args[first].tensor.shape
	} else if d.lead == nil {
		d.lead = d.shape(d.rank())
	}
	d.dim = d.IntN(max(len(d.lead), 1))
	if first >= 0 && !d.args[first].drawn && !d.schema.Args[first].Type.List {
		d.args[first] = argument{drawn: true, tensor: d.operand(d.lead...)}
		if d.schema.Args[first].Name == "condition" {
			d.args[first].tensor.dtype = tensor.Bool
		}
	}
}

// has reports whether the schema has all of the named arguments.
func (d *draw) has(names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return d.schema.Index(name) < 0 })
}

// named reports whether the operator's name contains a word.
func (d *draw) named(word string) bool { return strings.Contains(d.schema.Name, word) }

// set gives an argument a value, if the schema has it: an operand, a list of them, or what dispatch.ValueOf takes.
// An optional tensor is sometimes left out instead.
func (d *draw) set(name string, value any) {
	i := d.schema.Index(name)
	if i < 0 {
		return
	}
	a := argument{drawn: true}
	switch value := value.(type) {
	case *operand:
		if !d.schema.Args[i].Type.Optional || d.chance(0.7) {
			a.tensor = value
		}
	case []*operand:
		a.list = value
	default:
		a.plain = dispatch.ValueOf(value)
	}
	d.args[i] = a
}

// get returns an argument as far as it has been drawn.
func (d *draw) get(name string) argument {
	if i := d.schema.Index(name); i >= 0 {
		return d.args[i]
	}
	return argument{}
}

func (d *draw) chance(p float64) bool { return d.Float64() < p }

// between returns a number from low to high, both included, or low if high is less.
func (d *draw) between(low, high int) int { return low + d.IntN(max(high-low, 0)+1) }

func pick[T any](d *draw, choices ...T) T { return choices[d.IntN(len(choices))] }

// several returns n numbers from low to high.
func (d *draw) several(n, low, high int) []int {
	list := make([]int, n)
	for i := range list {
		list[i] = d.between(low, high)
	}
	return list
}

func (d *draw) operand(shape ...int) *operand {
	return &operand{dtype: d.dtype, shape: slices.Clone(shape)}
}

// within returns an operand whose elements lie in [low, high).
func (d *draw) within(low, high float64, shape ...int) *operand {
	o := d.operand(shape...)
	o.element = func(int) float64 { return low + (high-low)*d.Float64() }
	return o
}

// indices returns an Int64 operand whose elements lie in [0, n).
func (d *draw) indices(n int, shape ...int) *operand {
	element := func(int) float64 { return float64(d.between(0, n-1)) }
	return &operand{dtype: tensor.Int64, shape: slices.Clone(shape), element: element}
}

var spatialName = regexp.MustCompile(`([123])d`)

// spatial returns the n of an operator that is named like conv2d, or 0.
func (d *draw) spatial() int {
	if match := spatialName.FindStringSubmatch(d.schema.Name); match != nil {
		return int(match[1][0] - '0')
	}
	return 0
}

// rank returns a number of dimensions for the first tensor.
func (d *draw) rank() int {
	switch n := d.spatial(); {
	case n > 0:
		return n + pick(d, 2, 2, 2, 1)
	case d.scale == tiny:
		return pick(d, 0, 1, 1, 2, 2, 3)
	case d.scale == small:
		return pick(d, 1, 2, 2, 3, 3, 4, 4, 5, 7)
	}
	return pick(d, 1, 2, 2, 2, 3, 4)
}

// shape returns sizes that suit the scale.
func (d *draw) shape(rank int) []int { return d.sizes(rank, budgets[d.scale]) }

// sizes returns n sizes whose product is at most budget.
func (d *draw) sizes(n, budget int) []int {
	sizes := make([]int, n)
	for k, i := range d.Perm(n) {
		switch {
		case d.scale == tiny && d.chance(0.06):
			continue
		case d.scale == tiny:
			sizes[i] = d.between(1, min(4, budget))
		case d.scale == small || d.scale == edge && k > 1 || budget < edges[0]:
			sizes[i] = d.between(1, min(7, budget))
		case d.scale == large && k == n-1:
			sizes[i] = d.between(budget/2, budget)
		default:
			fit, _ := slices.BinarySearch(edges, budget)
			sizes[i] = max(pick(d, edges[:max(fit-2*(n-1-k), 1)]...)+pick(d, -1, 0, 1, 1), 1)
		}
		budget = max(budget/sizes[i], 1)
	}
	return sizes
}

// extent returns the size of the first tensor along d.dim.
func (d *draw) extent() int {
	if len(d.lead) == 0 {
		return 1
	}
	return d.lead[d.dim]
}

// along returns the first tensor's shape with n in place of its extent.
func (d *draw) along(n int) []int {
	shape := slices.Clone(d.lead)
	if len(shape) > 0 {
		shape[d.dim] = n
	}
	return shape
}

// broadcastable returns a shape that broadcasts to the given one.
func (d *draw) broadcastable(to []int) []int {
	shape := slices.Clone(to[pick(d, 0, d.between(0, len(to))):])
	for i := range shape {
		if d.chance(0.3) {
			shape[i] = 1
		}
	}
	return shape
}

// factors returns up to four sizes whose product is n.
func (d *draw) factors(n int) []int {
	sizes := slices.Repeat([]int{1}, d.between(1, 4))
	for p := 2; p <= n && p < 64; p++ {
		for ; n%p == 0; n /= p {
			sizes[d.IntN(len(sizes))] *= p
		}
	}
	sizes[d.IntN(len(sizes))] *= n
	return sizes
}

// partition returns up to four sizes whose sum is n.
func (d *draw) partition(n int) (sizes []int) {
	for range d.IntN(4) {
		sizes = append(sizes, d.between(0, n))
		n -= sizes[len(sizes)-1]
	}
	return append(sizes, n)
}
