package ops

import (
	"github.com/aten/aten/backend"
	"github.com/aten/aten/tensor"
)

// A recurrentStack is a stack of layers, as the arguments of lstm and its relatives describe it.
type recurrentStack struct {
	*cellKind
	params               []*Tensor
	hasBiases            bool
	layers               int
	dropout              float64
	train, bidirectional bool
}

// check returns the layers, with the two directions of each side by side.
func (r *recurrentStack) check(input, hidden, cell *Tensor, batch, directions int) []recurrentLayer {
	if r.layers < 1 || r.layers > len(r.params) {
		failf("num_layers", errArgument, "%d parameters do not make %d layers", len(r.params), r.layers)
	}
	n, width := r.layers*directions, 0
	for _, t := range [...]*Tensor{hidden, cell} {
		if t != nil {
			checkRank("hx", t, 3, 3)
			width = t.Size(2)
			checkSizes("hx", t, n, batch, width)
			checkDType("hx", t, input.DType())
		}
	}
	each, projected := 2, width != hidden.Size(2)
	if r.hasBiases {
		each += 2
	}
	if projected {
		each++
	}
	if len(r.params) != n*each {
		failf("params", errArgument, "want %d for each of %d layers and directions, got %d", each, n, len(r.params))
	}
	layers := make([]recurrentLayer, n)
	for i := range layers {
		own, l, inputs := r.params[i*each:], &layers[i], directions*hidden.Size(2)
		if l.cellKind, l.wIH, l.wHH = r.cellKind, own[0], own[1]; r.hasBiases {
			l.bIH, l.bHH = own[2], own[3]
		}
		if projected {
			l.wHR = own[each-1]
		}
		if i < directions {
			inputs = input.Size(-1)
		}
		l.check(input.DType(), inputs, hidden.Size(2), width)
	}
	return layers
}

// run returns the last layer's hidden state after each step, and each layer's last hidden state and cell.
func (r *recurrentStack) run(s *Scope, input, hidden, cell *Tensor, batchFirst bool,
) (out, lastHidden, lastCell *Tensor) {
	if checkRank("input", input, 3, 3); batchFirst {
		input = transpose(s, input, 0, 1)
	}
	if input.Size(0) == 0 {
		failf("input", errShape, "the sequence is empty")
	}
	whole := []stretch{{steps: input.Size(0), batch: input.Size(1)}}
	out, lastHidden, lastCell = r.runOver(s, input, hidden, cell, whole)
	if batchFirst {
		out = transpose(s, out, 0, 1)
	}
	return out, lastHidden, lastCell
}

// runPacked is like run, for a packed sequence.
func (r *recurrentStack) runPacked(s *Scope, data, batchSizes, hidden, cell *Tensor) (_, _, _ *Tensor) {
	checkRank("data", data, 2, 2)
	_, stretches := packing(s, batchSizes, data)
	return r.runOver(s, data, hidden, cell, stretches)
}

// runOver takes an input [steps, batch, features] as one stretch, or a packed one as its stretches.
func (r *recurrentStack) runOver(s *Scope, input, hidden, cell *Tensor, stretches []stretch,
) (out, lastHidden, lastCell *Tensor) {
	directions := 1
	if r.bidirectional {
		directions = 2
	}
	layers, e := r.check(input, hidden, cell, stretches[0].batch, directions), on(s, input)
	// Stretches hand their state on through these, in which a sequence that has ended or not begun keeps its own.
	carrier := func(first *Tensor) *Tensor {
		switch {
		case first == nil:
			return nil
		case len(stretches) > 1:
			return clone(s, first, tensor.Contiguous)
		}
		return e.Empty(first.DType(), sizesOf(first), nil)
	}
	if lastHidden, lastCell = carrier(hidden), carrier(cell); len(stretches) > 1 {
		hidden, cell = lastHidden, lastCell
	}
	features := hidden.Size(2)
	sizes := e.Concat(sizesOf(input)[:input.Dim()-1], []int{directions * features})
	for i := range layers {
		direction := i % directions
		if direction == 0 {
			if i > 0 && r.train {
				checkProbability("dropout", r.dropout)
				input = dropout(s, out, r.dropout, true)
			} else if i > 0 {
				input = out
			}
			out = e.Empty(input.DType(), sizes, nil)
		}
		for j := range stretches {
			if direction == 1 {
				j = len(stretches) - 1 - j
			}
			at := stretches[j]
			state := func(t *Tensor) backend.Operand { return e.Narrow(e.Select(e.Operand(t), 0, i), 0, 0, at.batch) }
			steps := func(t *Tensor) backend.Operand {
				if t.Dim() == 3 {
					return e.Operand(t)
				}
				return at.of(e, t)
			}
			last := layers[i].run(e, e.Narrow(steps(out), 2, direction*features, features), state(lastCell),
				steps(input), recurrentState{state(hidden), state(cell)}, direction == 1)
			e.Copy(state(lastHidden), last)
		}
	}
	return out, lastHidden, lastCell
}

//aten:matmul lstm.input(Tensor input, Tensor[] hx, Tensor[] params, bool has_biases, int num_layers, float dropout, bool train, bool bidirectional, bool batch_first) -> (Tensor, Tensor, Tensor)
func lstm(s *Scope, input *Tensor, hx, params []*Tensor, hasBiases bool, numLayers int,
	dropout float64, train, bidirectional, batchFirst bool,
) (_, _, _ *Tensor) {
	r := recurrentStack{lstmCell, params, hasBiases, numLayers, dropout, train, bidirectional}
	hidden, cell := hiddenAndCell(hx)
	return r.run(s, input, hidden, cell, batchFirst)
}

//aten:copy lstm.data(Tensor data, Tensor batch_sizes, Tensor[] hx, Tensor[] params, bool has_biases, int num_layers, float dropout, bool train, bool bidirectional) -> (Tensor, Tensor, Tensor) as LSTMPacked
func lstmPacked(s *Scope, data, batchSizes *Tensor, hx, params []*Tensor, hasBiases bool, numLayers int,
	dropout float64, train, bidirectional bool,
) (_, _, _ *Tensor) {
	r := recurrentStack{lstmCell, params, hasBiases, numLayers, dropout, train, bidirectional}
	hidden, cell := hiddenAndCell(hx)
	return r.runPacked(s, data, batchSizes, hidden, cell)
}

//aten:matmul gru.input(Tensor input, Tensor hx, Tensor[] params, bool has_biases, int num_layers, float dropout, bool train, bool bidirectional, bool batch_first) -> (Tensor, Tensor)
func gru(s *Scope, input, hx *Tensor, params []*Tensor, hasBiases bool, numLayers int,
	dropout float64, train, bidirectional, batchFirst bool,
) (_, _, _ *Tensor) {
	r := recurrentStack{gruCell, params, hasBiases, numLayers, dropout, train, bidirectional}
	return r.run(s, input, hx, nil, batchFirst)
}

//aten:copy gru.data(Tensor data, Tensor batch_sizes, Tensor hx, Tensor[] params, bool has_biases, int num_layers, float dropout, bool train, bool bidirectional) -> (Tensor, Tensor) as GRUPacked
func gruPacked(s *Scope, data, batchSizes, hx *Tensor, params []*Tensor, hasBiases bool, numLayers int,
	dropout float64, train, bidirectional bool,
) (_, _, _ *Tensor) {
	r := recurrentStack{gruCell, params, hasBiases, numLayers, dropout, train, bidirectional}
	return r.runPacked(s, data, batchSizes, hx, nil)
}

//aten:matmul rnn_tanh.input(Tensor input, Tensor hx, Tensor[] params, bool has_biases, int num_layers, float dropout, bool train, bool bidirectional, bool batch_first) -> (Tensor, Tensor)
func rnnTanh(s *Scope, input, hx *Tensor, params []*Tensor, hasBiases bool, numLayers int,
	dropout float64, train, bidirectional, batchFirst bool,
) (_, _, _ *Tensor) {
	r := recurrentStack{tanhCell, params, hasBiases, numLayers, dropout, train, bidirectional}
	return r.run(s, input, hx, nil, batchFirst)
}

//aten:copy rnn_tanh.data(Tensor data, Tensor batch_sizes, Tensor hx, Tensor[] params, bool has_biases, int num_layers, float dropout, bool train, bool bidirectional) -> (Tensor, Tensor) as RNNTanhPacked
func rnnTanhPacked(s *Scope, data, batchSizes, hx *Tensor, params []*Tensor, hasBiases bool, numLayers int,
	dropout float64, train, bidirectional bool,
) (_, _, _ *Tensor) {
	r := recurrentStack{tanhCell, params, hasBiases, numLayers, dropout, train, bidirectional}
	return r.runPacked(s, data, batchSizes, hx, nil)
}

//aten:matmul rnn_relu.input(Tensor input, Tensor hx, Tensor[] params, bool has_biases, int num_layers, float dropout, bool train, bool bidirectional, bool batch_first) -> (Tensor, Tensor)
func rnnRelu(s *Scope, input, hx *Tensor, params []*Tensor, hasBiases bool, numLayers int,
	dropout float64, train, bidirectional, batchFirst bool,
) (_, _, _ *Tensor) {
	r := recurrentStack{reluCell, params, hasBiases, numLayers, dropout, train, bidirectional}
	return r.run(s, input, hx, nil, batchFirst)
}

//aten:copy rnn_relu.data(Tensor data, Tensor batch_sizes, Tensor hx, Tensor[] params, bool has_biases, int num_layers, float dropout, bool train, bool bidirectional) -> (Tensor, Tensor) as RNNReluPacked
func rnnReluPacked(s *Scope, data, batchSizes, hx *Tensor, params []*Tensor, hasBiases bool, numLayers int,
	dropout float64, train, bidirectional bool,
) (_, _, _ *Tensor) {
	r := recurrentStack{reluCell, params, hasBiases, numLayers, dropout, train, bidirectional}
	return r.runPacked(s, data, batchSizes, hx, nil)
}
