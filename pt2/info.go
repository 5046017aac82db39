package pt2

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/aten/aten"
)

// Info describes an archive.
type Info struct {
	Torch       string // the version of PyTorch that wrote it
	Inputs      []Spec
	Outputs     []Spec
	State       []string          // the buffers that a run changes
	WeightBytes int               // as stored
	Operators   map[string]int    // how many nodes call each
	Unsupported []string          // the operators and features that keep it from loading
	Extra       map[string][]byte // what was saved as extra_files
}

// A Spec describes an input or an output.
type Spec struct {
	// Name is an input's key in the map that Run takes, or an output's position, such as "0".
	Name string
	// Path is where Python has it among nested arguments or results, such as extra['rows'] or logits.
	Path string
	// DType is zero for what is not a tensor in Python. A number then travels as a 0-dim tensor, and None as nil.
	DType aten.DType
	Dims  []Dim
	// Written is set for an input that the model changes in place.
	Written bool
}

// Type returns the dtype and the dimensions, as in float32[s0 ≤ 64, 3].
func (s Spec) Type() string {
	if s.DType == 0 {
		return "number"
	}
	dims := make([]string, len(s.Dims))
	for i, d := range s.Dims {
		dims[i] = d.String()
	}
	return fmt.Sprintf("%v[%s]", s.DType, strings.Join(dims, ", "))
}

// A Dim is the range of sizes that a dimension may have.
type Dim struct {
	// Symbol is empty for a fixed size. Otherwise it is a variable, which has one
	// value throughout a run, or an expression of variables, such as 4*s1.
	Symbol   string
	Min, Max int // Max is math.MaxInt if there is no bound
}

// String returns the size, or the symbol with its bounds.
func (d Dim) String() string {
	text := d.Symbol
	if text == "" {
		return strconv.Itoa(d.Min)
	}
	if d.Min > 0 {
		text = fmt.Sprint(d.Min, " ≤ ", text)
	}
	if d.Max < math.MaxInt {
		text = fmt.Sprint(text, " ≤ ", d.Max)
	}
	return text
}

// describe completes the Info, whose outputs have only their paths.
func (t *translation) describe(outputs []*value) {
	t.info.Torch, t.info.Operators = t.archive.Program.TorchVersion, t.operators
	t.info.Unsupported = slices.Sorted(maps.Keys(t.unsupported))
	ranges := map[string]Dim{}
	for _, b := range t.ranges {
		ranges[b.expr.String()] = b.dim()
	}
	for _, in := range t.inputs {
		t.info.Inputs = append(t.info.Inputs, t.spec(in.name, in.path, in.value, ranges))
	}
	for i, out := range outputs {
		t.info.Outputs[i] = t.spec(strconv.Itoa(i), t.info.Outputs[i].Path, out, ranges)
	}
	for _, w := range t.weights {
		if w.value.written() {
			t.info.State = append(t.info.State, w.name)
		}
	}
}

// spec describes an input or an output, given the symbols that have ranges.
func (t *translation) spec(name, path string, v *value, ranges map[string]Dim) Spec {
	spec := Spec{Name: name, Path: path, Written: v.written() && v.maker == nil}
	if v.meta == nil || !t.countOperands(len(v.meta.Sizes)) {
		return spec
	}
	spec.DType = v.meta.DType.DType()
	for _, s := range v.meta.Sizes {
		dim := Dim{Min: s.Int, Max: s.Int}
		if s.Expr != nil {
			dim = Dim{Symbol: "?", Max: math.MaxInt}
			if e := t.parseSize(s); e != nil {
				dim.Symbol = e.String()
			}
			dim = cmp.Or(ranges[dim.Symbol], dim)
		}
		spec.Dims = append(spec.Dims, dim)
	}
	return spec
}
