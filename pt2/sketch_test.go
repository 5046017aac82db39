package pt2_test

import (
	"fmt"
	"slices"
	"strings"
)

const vectorMeta = `{"dtype": 7, "layout": 7, "sizes": [{"as_int": 4}], "strides": [{"as_int": 1}]}`

// A sketch is a program over vectors of four floats, with the input x, that a test writes node by node.
type sketch struct {
	inputs, nodes, values []string
}

func tensorArg(name string) string { return fmt.Sprintf(`{"as_tensor": {"name": %q}}`, name) }

func (k *sketch) value() string {
	name := fmt.Sprint("v", len(k.values))
	k.values = append(k.values, fmt.Sprintf("%q: %s", name, vectorMeta))
	return tensorArg(name)
}

// weight adds a weight of zeros.
func (k *sketch) weight() string {
	k.inputs = append(k.inputs, k.value())
	return k.inputs[len(k.inputs)-1]
}

// call adds a node, given the names and values of its arguments in turn.
func (k *sketch) call(operator string, args ...string) string {
	var inputs []string
	for pair := range slices.Chunk(args, 2) {
		inputs = append(inputs, fmt.Sprintf(`{"name": %q, "arg": %s}`, pair[0], pair[1]))
	}
	result := k.value()
	k.nodes = append(k.nodes, fmt.Sprintf(`{"target": "torch.ops.aten.%s", "inputs": [%s], "outputs": [%s]}`,
		operator, strings.Join(inputs, ","), result))
	return result
}

func (k *sketch) entries(outputs ...string) entries {
	e := entries{"archive_format": "pt2", "data/constants/model_constants_config.json": "{}"}
	var specs, payloads []string
	for i := range k.inputs {
		specs = append(specs, fmt.Sprintf(`{"parameter": {"parameter_name": "w%d"}}`, i))
		payloads = append(payloads,
			fmt.Sprintf(`"w%d": {"path_name": "w%[1]d", "is_param": true, "tensor_meta": %s}`, i, vectorMeta))
		e[fmt.Sprint("data/weights/w", i)] = ""
	}
	join := func(items []string, more ...string) string { return strings.Join(slices.Concat(items, more), ",") }
	e[config] = fmt.Sprintf(`{"config": {%s}}`, join(payloads))
	e[program] = fmt.Sprintf(`{"schema_version": {"major": 8}, "graph_module": {`+
		`"graph": {"inputs": [%s], "nodes": [%s], "outputs": [%s], "tensor_values": {%s}}, `+
		`"signature": {"input_specs": [%s], "output_specs": [%s]}}}`,
		join(k.inputs, tensorArg("x")), join(k.nodes), join(outputs), join(k.values, `"x": `+vectorMeta),
		join(specs, `{"user_input": {}}`), join(slices.Repeat([]string{`{"user_output": {}}`}, len(outputs))))
	return e
}
