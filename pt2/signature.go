package pt2

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/aten/aten"
	"github.com/aten/aten/pt2/internal/archive"
	"github.com/aten/aten/pt2/internal/sym"
	"github.com/aten/aten/tensor"
)

// A signature is what a model asks of its inputs.
type signature struct {
	inputs []input
	ranges []bounded
	guards []guard
}

// An input is one of the user's.
type input struct {
	name, path string
	value      *value
	dtype      tensor.DType // zero for a number
	sizes      []size       // of a number: just its value
	order      []int        // the dimensions as they lay in memory at export, outermost first
}

// A size is one that an input must have.
type size struct {
	expr *sym.Expr // nil if it cannot be checked
	name string    // the variable that stands for it in guards
}

// bounded is an expression with a range.
type bounded struct {
	expr     *sym.Expr
	min, max int
}

func (b bounded) dim() Dim { return Dim{Symbol: b.expr.String(), Min: max(b.min, 0), Max: b.max} }

// A guard is a condition on sizes that the export relied on.
type guard struct {
	expr *sym.Expr
	text string
}

var firstStep = regexp.MustCompile(`^\w+`)

func (t *translation) newInput(name, path string, v *value) input {
	in := input{name: name, path: path, value: v}
	source := firstStep.ReplaceAllString(path, "L['$0']")
	if v.meta == nil {
		in.sizes = []size{{name: source}}
		if s, ok := t.source.Ints[name]; ok {
			in.sizes[0].expr = t.parseSize(s)
		}
		return in
	}
	in.dtype = v.meta.DType.DType()
	for d, s := range v.meta.Sizes {
		in.sizes = append(in.sizes, size{t.parseSize(s), fmt.Sprintf("%s.size()[%d]", source, d)})
		in.order = append(in.order, d)
	}
	strides, ok := archive.Hints(v.meta.Strides)
	if ok && len(strides) == len(in.order) && !slices.Contains(strides, 0) {
		slices.SortStableFunc(in.order, func(a, b int) int { return cmp.Compare(strides[b], strides[a]) })
	}
	return in
}

// parse returns nil for an expression that it does not know. Running needs none, so only a check is lost.
func (b *builder) parse(text string) *sym.Expr {
	if !b.count(&b.expressionText, len(text), maxExpressions, "bytes of expressions for sizes") {
		return nil
	}
	e, _ := sym.Parse(text)
	return e
}

func (b *builder) parseSize(s archive.SymInt) *sym.Expr {
	if s.Expr == nil {
		return sym.Int(s.Int)
	}
	return b.parse(s.Expr.Text)
}

// readConstraints keeps the ranges and the guards that are arithmetic on sizes.
func (t *translation) readConstraints() {
	const unbounded = 1 << 62 // as good as no bound, and sure to convert to an int
	p := &t.archive.Program
	for _, text := range slices.Sorted(maps.Keys(p.Ranges)) {
		b, r := bounded{t.parse(text), math.MinInt, math.MaxInt}, p.Ranges[text]
		if r.Min != nil && *r.Min > 2 { // PyTorch assumes a minimum of 2 while it traces, and enforces none up to that
			b.min = int(min(*r.Min, unbounded))
		}
		if r.Max != nil && *r.Max < unbounded {
			b.max = int(max(*r.Max, -unbounded))
		}
		if b.expr != nil {
			t.ranges = append(t.ranges, b)
		}
	}
	for _, text := range p.Guards {
		if e := t.parse(text); e != nil {
			t.guards = append(t.guards, guard{e, text})
		}
	}
}

// match returns the given tensors in the order of the inputs, if they are what the model asks for.
func (p *program) match(given map[string]*tensor.Tensor) ([]*tensor.Tensor, error) {
	tensors := make([]*tensor.Tensor, len(p.inputs))
	sizes := make([][]int, len(p.inputs))
	for i, in := range p.inputs {
		t, ok := given[in.name]
		if !ok || len(given) != len(p.inputs) {
			return nil, p.misnamed(given)
		}
		tensors[i] = t
		sizes[i], _, _ = t.Layout()
		switch {
		case !t.Live():
			return nil, fmt.Errorf("input %s: %w", in.name, aten.ErrReleased)
		case in.dtype == 0:
			number, err := numberIn(t)
			if err != nil {
				return nil, fmt.Errorf("input %s: %w", in.name, err)
			}
			sizes[i] = []int{int(number.Int())}
		case t.DType() != in.dtype:
			return nil, p.mismatch(aten.ErrDType, i, t, "")
		case t.Dim() != len(in.sizes):
			return nil, p.mismatch(aten.ErrShape, i, t, "")
		}
	}
	return tensors, p.checkSizes(tensors, sizes)
}

// numberIn returns the number that a 0-dim tensor passes.
func numberIn(t *tensor.Tensor) (tensor.Scalar, error) {
	if t.Dim() != 0 {
		return tensor.Scalar{}, fmt.Errorf("%w: a number is passed as a 0-dim tensor, not as %v",
			aten.ErrShape, t.Sizes())
	}
	return t.At(0)
}

func (p *program) checkSizes(tensors []*tensor.Tensor, sizes [][]int) error {
	values := sym.Values{}
	for i, in := range p.inputs {
		for d, s := range in.sizes {
			if values[s.name] = tensor.IntScalar(int64(sizes[i][d])); s.expr != nil {
				s.expr.Solve(values, sizes[i][d])
			}
		}
	}
	for i, in := range p.inputs {
		for d, s := range in.sizes {
			if s.expr == nil {
				continue
			}
			if want, err := s.expr.Eval(values); err == nil && int(want.Int()) != sizes[i][d] {
				return p.mismatch(aten.ErrShape, i, tensors[i], where(s.expr, values))
			}
		}
	}
	for _, b := range p.ranges {
		if v, err := b.expr.Eval(values); err == nil && (int(v.Int()) < b.min || int(v.Int()) > b.max) {
			if i := p.inputWith(b.expr); i >= 0 {
				detail := fmt.Sprintf(", and %v is out of range for %v", v, b.dim())
				return p.mismatch(aten.ErrShape, i, tensors[i], detail)
			}
		}
	}
	for _, g := range p.guards {
		if holds, err := g.expr.Eval(values); err == nil && !holds.Bool() {
			return fmt.Errorf("%w: the model was exported for sizes that meet %s%s",
				aten.ErrShape, g.text, where(g.expr, values))
		}
	}
	return nil
}

// inputWith returns the first input that has a size with a variable of e, or -1.
func (p *program) inputWith(e *sym.Expr) int {
	return slices.IndexFunc(p.inputs, func(in input) bool {
		return slices.ContainsFunc(in.sizes, func(s size) bool {
			return s.expr != nil && slices.ContainsFunc(s.expr.Variables(), func(name string) bool {
				return slices.Contains(e.Variables(), name)
			})
		})
	})
}

// where states the values of e's variables, as the end of a sentence.
func where(e *sym.Expr, values sym.Values) string {
	var text string
	for _, name := range e.Variables() {
		text += fmt.Sprintf(", with %s = %v", name, values[name])
	}
	return text
}

func (p *program) mismatch(cause error, i int, t *tensor.Tensor, detail string) error {
	return fmt.Errorf("%w: input %s is %v%v, and the model takes %s%s",
		cause, p.inputs[i].name, t.DType(), t.Sizes(), p.info.Inputs[i].Type(), detail)
}

func (p *program) misnamed(given map[string]*tensor.Tensor) error {
	var want []string
	for _, spec := range p.info.Inputs {
		want = append(want, spec.Name+" "+spec.Type())
	}
	return fmt.Errorf("%w: got the inputs %q, and the model takes: %s",
		aten.ErrArgument, slices.Sorted(maps.Keys(given)), cmp.Or(strings.Join(want, "; "), "none"))
}

// strides returns those of a dense tensor whose dimensions lie in memory as the input's did at export.
func (in *input) strides(sizes []int) []int {
	strides, n := make([]int, len(sizes)), 1
	for _, d := range slices.Backward(in.order) {
		strides[d] = n
		n *= max(sizes[d], 1)
	}
	return strides
}
