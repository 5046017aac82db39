package pt2

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/graph"
	"github.com/aten/aten/pt2/internal/archive"
	"github.com/aten/aten/scope"
	"github.com/aten/aten/tensor"
	"github.com/aten/aten/with"
)

// A program is a model without its weights. The inputs of its graph are the weights, and then the user's inputs.
type program struct {
	info    Info
	graph   *graph.Graph // nil if anything is unsupported
	weights []weight
	signature
}

// A weight is a parameter, a buffer or a constant.
type weight struct {
	name string
	archive.Payload
	value *value
}

// A translation is the state of reading the top graph of an archive.
type translation struct {
	region
	program
	archive *archive.Archive
	targets map[string]*value // what an output can be written to, by its kind of spec and its name
}

// translate builds the program of an archive for a device.
func translate(a *archive.Archive, device tensor.Device, narrow tensor.DType) (*program, error) {
	b := &builder{device: device, narrow: narrow, operators: map[string]int{}, unsupported: map[string]bool{}}
	module := &a.Program.Module
	t := translation{archive: a, targets: map[string]*value{}}
	t.region = region{builder: b, into: new(graph.Builder), source: &module.Graph, names: map[string]*value{}}
	if len(module.Signature.Inputs) != len(module.Graph.Inputs) {
		return nil, fmt.Errorf("%w: its signature does not match its inputs", ErrFormat)
	}
	if max(len(module.Graph.Inputs), len(module.Graph.Outputs)) > archive.MaxNodes {
		return nil, archive.Over(archive.MaxNodes, "inputs or outputs")
	}
	nesting := &module.Calls[0].Signature
	t.readInputs(nesting.InputPaths())
	outputs := t.readOutputs(t.body(), nesting.OutputPaths())
	t.readConstraints()
	if t.describe(outputs); b.err != nil {
		return nil, b.err
	}
	if len(b.unsupported) == 0 {
		t.graph = t.into.Graph(refs(outputs)...)
	}
	var err error
	t.info.Extra, err = a.Extra()
	return new(t.program), err // and not a pointer into t, which would keep the archive's JSON
}

func (t *translation) readInputs(paths []string) {
	for i, spec := range t.archive.Program.Module.Signature.Inputs {
		var name, path string
		v := t.operand(t.source.Inputs[i], func(n string) *value { name = n; return t.define(n) }).value
		kind := spec.Kind
		if (kind == "user_input" || kind == "constant_input") && len(paths) > 0 {
			path, paths = paths[0], paths[1:]
		}
		switch {
		case v == nil: // frozen at export
		case kind == "user_input":
			t.inputs = append(t.inputs, t.newInput(name, path, v))
			t.targets["user_input_mutation "+name] = v
		case kind == "parameter", kind == "buffer", kind == "tensor_constant":
			content := decode[archive.Spec](t.builder, spec)
			name = cmp.Or(content.Parameter, content.Buffer, content.Constant)
			t.addWeight(name, v)
			t.targets[kind+"_mutation "+name] = v
		default:
			t.refuse("inputs of kind " + kind)
		}
	}
	for _, w := range t.weights {
		w.value.ref = t.into.Input()
	}
	for _, in := range t.inputs {
		in.value.ref = t.into.Input()
	}
}

func (t *translation) addWeight(name string, v *value) {
	payload, ok := t.archive.Tensors[name]
	switch {
	case payload.Pickled:
		t.refuse("pickled weights, such as tensor subclasses")
	case !ok || payload.Meta == nil:
		t.malformed("it lacks the tensor %q", name)
	default:
		t.dtype(payload.Meta.DType)
		t.checkLayout(payload.Meta.Layout)
		t.weights = append(t.weights, weight{name, payload, v})
	}
}

// readOutputs adds the nodes that end the graph, given all that it returns, and returns the user's outputs.
func (t *translation) readOutputs(all []*value, paths []string) (outputs []*value) {
	specs := t.archive.Program.Module.Signature.Outputs
	if len(specs) != len(all) {
		t.malformed("its signature does not match its outputs")
		return nil
	}
	t.relaxViews()
	var mutations [][2]*value
	for i, spec := range specs {
		kind, content := spec.Kind, decode[archive.Spec](t.builder, spec)
		target := t.targets[kind+" "+cmp.Or(content.Parameter, content.Buffer, content.UserInput)]
		switch {
		case kind == "user_output":
			var path string
			if len(paths) > 0 {
				path, paths = strings.TrimPrefix(paths[0], "."), paths[1:]
			}
			t.info.Outputs = append(t.info.Outputs, Spec{Path: path})
			outputs = append(outputs, t.finish(all[i]))
		case target != nil:
			mutations = append(mutations, [2]*value{target, t.detach(all[i])})
		default:
			t.refuse("outputs of kind " + kind)
		}
	}
	if len(mutations) > 0 {
		for i, v := range outputs {
			outputs[i] = t.detach(v)
		}
	}
	for _, m := range mutations {
		t.markWritten(m[0])
		t.add("mutation", m[:], nil, func(s *scope.Scope, in, _ []dispatch.Value) error {
			s.CopyInPlace(in[0].Tensor(), in[1].Tensor())
			return nil
		})
	}
	return outputs
}

// finish returns v as a tensor of the dtype that the archive states, which narrowed weights may have changed.
func (t *translation) finish(v *value) *value {
	if v.meta != nil && t.narrow == 0 {
		return v
	}
	result, device := &value{meta: v.meta, hint: v.hint}, with.Device(t.device.String())
	t.add("output", []*value{v}, []*value{result}, func(s *scope.Scope, in, out []dispatch.Value) error {
		if number := in[0].Scalar(); number.Valid() {
			out[0] = dispatch.Tensor(s.ScalarTensor(number, with.DType(number.DType()), device))
		} else if x := in[0].Tensor(); x != nil && v.meta != nil {
			out[0] = dispatch.Tensor(s.To(x, with.DType(v.meta.DType.DType())))
		}
		return nil
	})
	return result
}

// detach returns v, or a copy if v is a view of an input, which the mutations at the end of the graph may overwrite.
func (t *translation) detach(v *value) *value {
	if v.origin().maker != nil {
		return v
	}
	result := &value{meta: v.meta, hint: v.hint}
	t.add("output", []*value{v}, []*value{result}, func(s *scope.Scope, in, out []dispatch.Value) error {
		out[0] = in[0].MapTensors(func(x *tensor.Tensor) *tensor.Tensor { return s.Clone(x) })
		return nil
	})
	return result
}
