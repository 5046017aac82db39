package pt2

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/graph"
	"github.com/aten/aten/pt2/internal/archive"
	"github.com/aten/aten/pt2/internal/sym"
	"github.com/aten/aten/scope"
	"github.com/aten/aten/tensor"
)

// Limits on a whole program, beside those of package archive.
const (
	maxDepth       = 16        // how deeply graphs nest in one another
	maxOperands    = 2_000_000 // the arguments and results of all nodes, with the items of lists
	maxExpressions = 2 << 20   // the text of the sizes of inputs and outputs, their ranges and the guards
	maxUnsupported = 500
)

// A builder turns the graphs of an archive into those of package graph. It carries on
// past what is unsupported, so as to report all of that, and keeps the first other error.
type builder struct {
	device tensor.Device
	narrow tensor.DType // what float32 weights are loaded as, or zero

	operators   map[string]int
	unsupported map[string]bool
	lastWrite   int // as a value's writtenAt, for any value
	views       []*call
	err         error

	// How much there has been of what is limited.
	nodes, operandCount, subgraphText, expressionText int
}

// count adds n to a total, and reports whether that is within its limit and nothing has failed.
func (b *builder) count(total *int, n, limit int, what string) bool {
	if *total += n; *total > limit && b.err == nil {
		b.err = archive.Over(limit, what)
	}
	return b.err == nil
}

func (b *builder) countOperands(n int) bool {
	return b.count(&b.operandCount, n, maxOperands, "arguments and results")
}

func (b *builder) fail(err error) {
	if b.err == nil {
		b.err = err
	}
}

func (b *builder) malformed(format string, args ...any) {
	b.fail(fmt.Errorf("%w: %s", ErrFormat, fmt.Sprintf(format, args...)))
}

func (b *builder) refuse(what string) {
	if len(b.unsupported) == maxUnsupported {
		b.fail(archive.Over(maxUnsupported, "unsupported operators and features"))
		return
	}
	b.unsupported[what] = true
}

// A region is one graph of an archive, with its names, as it is added to a graph that may hold several.
type region struct {
	*builder
	into     *graph.Builder
	source   *archive.Graph
	names    map[string]*value
	depth    int
	autocast bool
}

func (r *region) lookup(name string) *value {
	v := r.names[name]
	if v == nil {
		r.malformed("the value %q is used before it is made", name)
		return new(value)
	}
	return v
}

// define returns a new value with the given name, and with no ref yet.
func (r *region) define(name string) *value {
	v := &value{meta: r.source.Tensors[name]}
	if s, ok := r.source.Ints[name]; ok {
		if hint, ok := s.Hint(); ok {
			v.hint = dispatch.Int(hint)
		}
	}
	if v.meta != nil {
		r.dtype(v.meta.DType)
		if max(len(v.meta.Sizes), len(v.meta.Strides)) > tensor.MaxRank {
			r.fail(archive.Over(tensor.MaxRank, "dimensions in "+name))
			v.meta = nil
		}
	}
	r.names[name] = v
	return v
}

func (r *region) operands(args []archive.Arg, lookup func(string) *value) []operand {
	operands := make([]operand, len(args))
	for i, a := range args {
		operands[i] = r.operand(a, lookup)
	}
	return operands
}

// body adds the nodes of the region, whose inputs have their names, and returns its outputs.
func (r *region) body() []*value {
	for _, n := range r.source.Nodes {
		if n == nil {
			r.malformed("a node is null")
		}
		if !r.count(&r.nodes, 1, archive.MaxNodes, "nodes") {
			return nil
		}
		r.node(n)
	}
	return r.flatten(r.operands(r.source.Outputs, r.lookup))
}

// flatten returns a value for each operand, or for each item of one that is a list.
func (r *region) flatten(operands []operand) (values []*value) {
	for _, o := range operands {
		switch {
		case o.list != dispatch.KindNone:
			values = append(values, r.flatten(o.items)...)
		case o.value != nil:
			values = append(values, o.value)
		case r.count(&r.nodes, 1, archive.MaxNodes, "nodes"):
			v := &value{hint: o.literal}
			r.add("literal", nil, []*value{v}, func(_ *scope.Scope, _, out []dispatch.Value) error {
				out[0] = o.literal
				return nil
			})
			values = append(values, v)
		}
	}
	return values
}

// add adds a node, and gives its results their refs.
func (r *region) add(name string, in, out []*value, call graph.Call) {
	for i, ref := range r.into.Node(name, refs(in), len(out), call) {
		out[i].ref = ref
	}
}

func refs(values []*value) []graph.Ref {
	refs := make([]graph.Ref, len(values))
	for i, v := range values {
		refs[i] = v.ref
	}
	return refs
}

func argsOf(n *archive.Node) []archive.Arg {
	args := make([]archive.Arg, len(n.Inputs))
	for i, input := range n.Inputs {
		args[i] = input.Arg
	}
	return args
}

func (r *region) node(n *archive.Node) {
	name, isOperator := strings.CutPrefix(n.Target, "torch.ops.")
	if isOperator {
		name = strings.TrimSuffix(strings.Replace(name, ".", "::", 1), ".default")
	}
	r.operators[name]++
	var supported bool
	if control, ok := strings.CutPrefix(name, "higher_order::"); ok {
		supported = r.control(control, n)
	} else if isOperator {
		supported = r.operator(name, n)
	} else {
		supported = r.arithmetic(name[strings.LastIndexByte(name, '.')+1:], n)
	}
	if !supported {
		r.refuse(name)
		r.operands(n.Outputs, r.define)
	}
}

// label returns what errors call a node: its name or, in older archives, its target.
func label(n *archive.Node) string {
	if n.Name == "" {
		return n.Target
	}
	return n.Name
}

// arithmetic adds a node that computes with numbers.
func (r *region) arithmetic(name string, n *archive.Node) bool {
	f, ok := sym.Lookup(name)
	if !ok {
		return false
	}
	args := r.operands(argsOf(n), r.lookup)
	r.add(label(n), valuesOf(args), valuesOf(r.operands(n.Outputs, r.define)),
		func(_ *scope.Scope, in, out []dispatch.Value) error {
			numbers := make([]tensor.Scalar, len(args))
			for i, v := range fillAll(nil, args, in) {
				numbers[i] = v.Scalar()
			}
			result, err := f.Apply(numbers...)
			for i := range out {
				out[i] = dispatch.Scalar(result)
			}
			return err
		})
	return true
}

// operator adds a node that calls an operator of the table.
func (r *region) operator(name string, n *archive.Node) bool {
	if r.unsupported[name] {
		return false // without another search for names that are near
	}
	op, err := dispatch.Lookup(name)
	if err != nil {
		return false
	}
	schema := op.Schema()
	c := &call{op: op, number: r.nodes, args: make([]operand, len(schema.Args)), narrow: r.narrow}
	for i := range c.args {
		c.args[i].literal = dispatch.Omitted
	}
	for _, input := range n.Inputs {
		i := schema.Index(input.Name)
		if i < 0 {
			r.refuse(fmt.Sprintf("argument %s of %s", input.Name, name))
			continue
		}
		c.args[i] = r.operand(input.Arg, r.lookup).asArgument(schema.Args[i])
	}
	if i := schema.Index("device"); i >= 0 && schema.Args[i].Type.Kind() == dispatch.KindDevice {
		c.args[i] = operand{literal: dispatch.Device(r.device)}
	}
	if r.narrow != 0 {
		if name == "aten::_assert_tensor_metadata" { // whose dtype no longer holds
			return true
		}
		c.adaptToNarrowing()
	}
	c.results = r.operands(n.Outputs, r.define)
	out := valuesOf(c.results)
	for _, v := range out {
		v.maker = c
	}
	if r.autocast && len(out) > 0 && out[0].meta != nil {
		c.convert = cmp.Or(autocastDType(c, out[0].meta.DType.DType()), c.convert)
	}
	r.add(label(n), valuesOf(c.args), out, c.run)
	if r.markWrites(c); name == "aten::view" || name == "aten::_unsafe_view" {
		r.views = append(r.views, c)
	}
	return true
}
