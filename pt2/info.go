package pt2

import (
	"fmt"
	"math"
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
