// Package rows is the list of operator calls that the benchmark times, and the data that they run on.
//
// The list is operators.txt, whose opening comment gives its notation. Each of its lines
// is multiplied out into rows: one for each operator, size class and variation.
package rows

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/aten/aten/tensor"
)

// Operators is the text of the whole list.
//
//go:embed operators.txt
var Operators string

// A Row is one call to time.
type Row struct {
	Group  string
	Op     string // the overload, without "aten::"
	Label  string // tells apart lines that have the same overload
	Class  Class
	DType  tensor.DType
	Layout Layout
	Args   []Arg
	// MultiplyAdds is the arithmetic that the call needs, or 0 if memory limits it.
	MultiplyAdds int
	Check        Check
	// Refill says to restore the first argument before each call, since repeating the call would ruin its values.
	Refill bool
	// Deterministic holds the peer to algorithms that give the same result on every run.
	Deterministic bool
}

// Title returns the overload and its label.
func (r *Row) Title() string { return strings.TrimSuffix(r.Op+":"+r.Label, ":") }

// Name returns a name that no other row has.
func (r *Row) Name() string {
	return fmt.Sprintf("%s/%s/%s/%v/%s", r.Group, r.Title(), r.Class, r.DType, r.Layout)
}

// Operands lists the tensors among the arguments.
func (r *Row) Operands() []*Operand { return operandsOf(r.Args) }

func operandsOf(args []Arg) []*Operand {
	var operands []*Operand
	for _, a := range args {
		if a.Tensor != nil {
			operands = append(operands, a.Tensor)
		}
		operands = append(operands, operandsOf(a.List)...)
	}
	return operands
}

// An Arg is an argument, in a form that both sides can build.
type Arg struct {
	Name   string   `json:"name,omitempty"` // if it is passed by keyword
	Kind   Kind     `json:"kind"`
	Int    int      `json:"int"` // also a bool
	Float  float64  `json:"float"`
	Text   string   `json:"text,omitempty"` // a string, or the name of a dtype
	Tensor *Operand `json:"tensor,omitempty"`
	List   []Arg    `json:"list,omitempty"`
}

// A Kind says which field of an [Arg] holds its value.
type Kind string

// The kinds of argument. A device is always the one under test.
const (
	KindNone   Kind = "none"
	KindBool   Kind = "bool"
	KindInt    Kind = "int"
	KindFloat  Kind = "float"
	KindString Kind = "string"
	KindDType  Kind = "dtype"
	KindDevice Kind = "device"
	KindTensor Kind = "tensor"
	KindList   Kind = "list"
)

// A Check is how far two sides' results can be expected to agree. Dtypes and shapes always must.
type Check string

// The checks.
const (
	CheckValues  Check = ""
	CheckFirst   Check = "first"  // the values of the first result; the others depend on ties, or on the device
	CheckMoments Check = "random" // mean and deviation
	CheckShape   Check = "shape"
)

// Options say how lines are multiplied out.
type Options struct {
	Seed uint64 // redraws sizes, unless it is 0
	GPU  bool   // makes the large class as large as a GPU needs
	// Cross gives every line every dtype in every layout, in place of the variations that it lists.
	Cross bool
}

// Parse returns the rows of a list.
func Parse(list string, options Options) ([]Row, error) {
	var all []Row
	group := "custom"
	for text := range strings.Lines(strings.ReplaceAll(list, "\\\n", " ")) {
		text, _, _ = strings.Cut(text, "#")
		text = strings.TrimSpace(text)
		if name, ok := strings.CutPrefix(text, "group "); ok {
			group = name
		} else if text != "" {
			rows, err := expand(group, text, options)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", text, err)
			}
			all = append(all, rows...)
		}
	}
	return all, nil
}

// A variation departs from a line's plain row.
type variation struct {
	dtype  tensor.DType
	layout Layout
}

// A line is what the rows of one line of the list share.
type line struct {
	Row
	classes    []Class
	variations []variation
	host       bool // the call gives a device no work
}

var shorthands = strings.NewReplacer(
	"every", "float16 bfloat16 int64 odd transposed sliced",
	"halves", "float16 bfloat16",
)

func (l *line) setFlag(flag string) error {
	only, isOnly := strings.CutPrefix(flag, "only=")
	dtype, err := tensor.ParseDType(only)
	switch {
	case err == nil && isOnly:
		l.DType = dtype
	case err == nil:
		l.variations = append(l.variations, variation{dtype, Contiguous})
	case isOnly && slices.Contains(Classes, Class(only)):
		l.classes = []Class{Class(only)}
	case slices.Contains(Layouts, Layout(flag)):
		l.variations = append(l.variations, variation{l.DType, Layout(flag)})
	case slices.Contains([]Check{CheckFirst, CheckMoments, CheckShape}, Check(flag)):
		l.Check = Check(flag)
	case flag == "host":
		l.classes, l.host = []Class{Tiny}, true
	case flag == "refill":
		l.Refill = true
	case flag == "deterministic":
		l.Deterministic = true
	default:
		return fmt.Errorf("unknown flag %q", flag)
	}
	return nil
}

func crossed() []variation {
	var all []variation
	for _, dtype := range []tensor.DType{tensor.Float32, tensor.Float16, tensor.BFloat16, tensor.Int64} {
		for _, layout := range Layouts {
			all = append(all, variation{dtype, layout})
		}
	}
	return all
}

func expand(group, text string, options Options) ([]Row, error) {
	text, flags, _ := strings.Cut(text, "|")
	names, call, ok := strings.Cut(text, "(")
	if !ok {
		return nil, fmt.Errorf("no arguments in parentheses")
	}
	l := line{Row: Row{Group: group, DType: tensor.Float32}, classes: Classes}
	for flag := range strings.FieldsSeq(shorthands.Replace(flags)) {
		if err := l.setFlag(flag); err != nil {
			return nil, err
		}
	}
	if l.host && options.GPU {
		return nil, nil
	}
	variations := append([]variation{{l.DType, Contiguous}}, l.variations...)
	if options.Cross {
		variations = crossed()
	}

	var rows []Row
	for name := range strings.FieldsSeq(names) {
		for _, class := range l.classes {
			for i, v := range variations {
				if class == Tiny && i > 0 {
					break
				}
				row := l.Row
				row.Op, row.Label, _ = strings.Cut(name, ":")
				row.Class, row.DType, row.Layout = class, v.dtype, v.layout
				if err := parseCall(&row, call, drawSizes(&row, options)); err != nil {
					return nil, err
				}
				if v.layout.apply(row.Operands()) {
					rows = append(rows, row)
				}
			}
		}
	}
	return rows, nil
}
