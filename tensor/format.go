package tensor

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// PyTorch's default print options.
const (
	printPrecision = 4
	printThreshold = 1000 // more elements than this are summarized
	printEdge      = 3    // elements shown at each end of a summarized dimension
	printWidth     = 80
	printPrefix    = "tensor("

	maxPrinted = 1 << 16 // a summary of many short dimensions is given up beyond this many elements
)

// String returns the tensor as PyTorch prints it. It waits for the device, and reads only what it shows.
func (t *Tensor) String() string { return t.text(printPrecision) }

// Format implements [fmt.Formatter]. Every verb gives [Tensor.String], and a precision,
// as in %.2v or %.8f, is the number of digits after the point.
func (t *Tensor) Format(f fmt.State, _ rune) {
	precision, ok := f.Precision()
	if !ok {
		precision = printPrecision
	}
	fmt.Fprint(f, t.text(precision))
}

func (t *Tensor) text(precision int) string {
	if !t.Live() {
		return printPrefix + "<" + t.dead().Error() + ">)"
	}
	p := printer{t: t, precision: precision, summary: t.Numel() > printThreshold}
	var suffixes []string
	if t.Device() != CPU {
		suffixes = append(suffixes, fmt.Sprintf("device='%v'", t.Device()))
	}
	body, shown := "[]", t.Numel() > 0 && p.read(0, 0)
	if shown {
		p.chooseStyle()
		body = p.render(0, len(printPrefix))
	} else if t.Numel() > 0 {
		body = "..."
	}
	if !shown && (t.Numel() > 0 || t.Dim() != 1) {
		suffixes = append(suffixes, "size="+tuple(t.Sizes()))
	}
	if implied := shown && (t.DType() == Int64 || t.DType() == Bool); t.DType() != Float32 && !implied {
		suffixes = append(suffixes, "dtype=torch."+t.DType().String())
	}

	text := printPrefix + body
	line := len(text) - strings.LastIndexByte(text, '\n') + 1
	for _, suffix := range suffixes {
		if line += len(suffix) + 2; line > printWidth {
			text += ",\n" + strings.Repeat(" ", len(printPrefix)) + suffix
			line = len(printPrefix) + len(suffix)
		} else {
			text += ", " + suffix
		}
	}
	return text + ")"
}

func tuple(sizes []int) string {
	text := strings.ReplaceAll(strings.Trim(fmt.Sprint(sizes), "[]"), " ", ", ")
	if len(sizes) == 1 {
		text += ","
	}
	return "(" + text + ")"
}

// A printer lays out the elements of a tensor.
type printer struct {
	t         *Tensor
	precision int
	summary   bool
	values    []Scalar // those that are shown, in order; render consumes them
	verb      byte     // for floats: 'f', 'e', or 'd' if all are whole
	width     int
}

// gap stands for the elided middle among the indices of a dimension.
const gap = -1

// shown returns the indices of a dimension that are printed.
func (p *printer) shown(dim int) []int {
	n := p.t.Size(dim)
	if p.summary && n > 2*printEdge {
		return []int{0, 1, 2, gap, n - 3, n - 2, n - 1}
	}
	indices := make([]int, n)
	for i := range indices {
		indices[i] = i
	}
	return indices
}

// read collects the values from a dimension on, and reports whether they could be read.
func (p *printer) read(dim, offset int) bool {
	if dim == p.t.Dim() {
		v, err := p.t.At(offset)
		p.values = append(p.values, v)
		return err == nil && len(p.values) <= maxPrinted
	}
	for _, i := range p.shown(dim) {
		if i != gap && !p.read(dim+1, offset+i*p.t.Stride(dim)) {
			return false
		}
	}
	return true
}

// chooseStyle picks one notation and one width for all values. Among floats, only finite ones other than zero count.
func (p *printer) chooseStyle() {
	var counted []Scalar
	least, greatest, whole := math.Inf(1), 0.0, true
	for _, v := range p.values {
		if f := math.Abs(v.Float()); !p.t.DType().IsFloat() || f > 0 && !math.IsInf(f, 0) {
			counted = append(counted, v)
			least, greatest, whole = min(least, f), max(greatest, f), whole && f == math.Ceil(f)
		}
	}
	switch {
	case greatest/least > 1000 || greatest > 1e8 || !whole && least < 1e-4:
		p.verb = 'e'
	case whole:
		p.verb = 'd'
	default:
		p.verb = 'f'
	}
	p.width = 1
	for _, v := range counted {
		p.width = max(p.width, len(p.format(v)))
	}
}

func (p *printer) format(v Scalar) string {
	switch f := v.Float(); {
	case !p.t.DType().IsFloat() || math.IsInf(f, 0) || math.IsNaN(f):
		return v.String()
	case p.verb == 'd':
		return strconv.FormatFloat(f, 'f', 0, 64) + "."
	default:
		return strconv.FormatFloat(f, p.verb, p.precision, 64)
	}
}

// render returns the text of the next part of the tensor that starts at a dimension.
func (p *printer) render(dim, indent int) string {
	rest := p.t.Dim() - dim
	if rest == 0 {
		v := p.values[0]
		p.values = p.values[1:]
		return fmt.Sprintf("%*s", p.width, p.format(v))
	}
	newline := "," + strings.Repeat("\n", max(rest-1, 1)) + strings.Repeat(" ", indent+1)
	perLine := 1
	if rest == 1 {
		perLine = max((printWidth-indent)/(p.width+2), 1)
	}
	var b strings.Builder
	for n, i := range p.shown(dim) {
		switch {
		case n%perLine != 0:
			b.WriteString(", ")
		case n > 0:
			b.WriteString(newline)
		}
		switch {
		case i != gap:
			b.WriteString(p.render(dim+1, indent+1))
		case rest == 1:
			b.WriteString(" ...")
		default:
			b.WriteString("...")
		}
	}
	return "[" + b.String() + "]"
}
