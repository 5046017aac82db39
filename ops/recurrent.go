package ops

import (
	"github.com/aten/aten/backend"
	"github.com/aten/aten/internal/idiom"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// A cellKind is one step of a recurrent layer. Its formula gets each gate's share of the projected input, each gate's
// share of the projected hidden state, and the state that it carries.
// It gives the new hidden state, and an LSTM's cell.
type cellKind struct {
	gates   int
	formula *lower.Formula
}

const maxGates = 4

func logistic(x Expr) Expr { return idiom.Gated(x.Const(1), x.Neg()) }

var (
	tanhCell = &cellKind{1, binaryFormula(func(a, b Expr) Expr { return a.Add(b).Tanh() })}
	reluCell = &cellKind{1, binaryFormula(func(a, b Expr) Expr { return a.Add(b).Max(a.Const(0)) })}
	gruCell  = &cellKind{3, lower.NewFormula(func(x []Expr) Expr {
		reset, update, hidden := logistic(x[0].Add(x[3])), logistic(x[1].Add(x[4])), x[6]
		candidate := reset.MulAdd(x[5], x[2]).Tanh()
		return hidden.Sub(candidate).MulAdd(update, candidate)
	})}
	lstmCell = &cellKind{4, lower.NewFormulas(func(x []Expr) []Expr {
		gate := func(i int) Expr { return x[i].Add(x[4+i]) }
		cell := idiom.Gated(x[8], gate(1).Neg()).Add(idiom.Gated(gate(2).Tanh(), gate(0).Neg()))
		return []Expr{idiom.Gated(cell.Tanh(), gate(3).Neg()), cell}
	})}
)

// A recurrentLayer is one direction of one layer. The biases are optional, as is an LSTM's projection wHR.
type recurrentLayer struct {
	*cellKind
	wIH, wHH, bIH, bHH, wHR *Tensor
}

// check fails unless the parameters fit the features of the input, of the hidden state, and of each gate.
func (l *recurrentLayer) check(dtype DType, inputs, outputs, width int) {
	checkFloat("input", dtype)
	check := func(arg string, t *Tensor, sizes ...int) {
		checkSizes(arg, t, sizes...)
		checkDType(arg, t, dtype)
	}
	check("w_ih", l.wIH, l.gates*width, inputs)
	check("w_hh", l.wHH, l.gates*width, outputs)
	check("b_ih", l.bIH, l.gates*width)
	check("b_hh", l.bHH, l.gates*width)
	check("w_hr", l.wHR, outputs, width)
}

// A recurrentState is a hidden state and, for an LSTM, a cell.
type recurrentState struct{ hidden, cell backend.Operand }

// run stores in out the hidden state after each step of in, both [steps, batch, features].
// It stores the last cell in cell, and returns the last hidden state.
func (l *recurrentLayer) run(e lower.Engine, out, cell, in backend.Operand, state recurrentState,
	reverse bool,
) backend.Operand {
	steps, batch, all := in.Sizes[0], in.Sizes[1], l.wIH.Size(0)
	if batch == 0 || all == 0 {
		return state.hidden
	}
	transposed := func(w *Tensor) backend.Operand { return e.Permute(e.Operand(w), 1, 0) }
	fromInput, fromHidden := e.Temp(in.DType.Wide(), steps, batch, all), e.Temp(in.DType.Wide(), batch, all)
	multiply(e, fromInput, in, transposed(l.wIH), addend{bias: l.bIH})

	wHH, wHR := transposed(l.wHH), transposed(l.wHR)
	if steps > 2 && batch > 1 { // or each step would transpose it again
		rowMajor := e.Temp(wHH.DType, wHH.Sizes...)
		e.Copy(rowMajor, wHH)
		wHH = rowMajor
	}

	gateSizes := e.List(batch, all/l.gates)
	// The formula reads these operands, which each step moves. The last is the state that the cell carries.
	var (
		operands [2*maxGates + 1]backend.Operand
		args     [len(operands)]lower.Arg
	)
	carried := &operands[2*l.gates]
	setGates := func(first int, projected backend.Operand) {
		for i := range l.gates {
			operands[first+i] = lower.Restride(projected, gateSizes, projected.Strides)
			operands[first+i].Offset += i * gateSizes[1]
		}
	}
	setGates(l.gates, fromHidden)
	outs := []backend.Operand{{}, cell}
	if !cell.Present() {
		outs = outs[:1]
	}
	if wHR.Present() {
		outs[0] = e.Temp(in.DType, gateSizes...)
	}
	for step := range steps {
		if reverse {
			step = steps - 1 - step
		}
		multiply(e, fromHidden, state.hidden, wHH, addend{bias: l.bHH})
		setGates(0, e.Select(fromInput, 0, step))
		if *carried = state.hidden; cell.Present() {
			*carried = state.cell
		}
		for i := range operands {
			args[i] = lower.At(&operands[i])
		}
		if state = (recurrentState{e.Select(out, 0, step), cell}); !wHR.Present() {
			outs[0] = state.hidden
		}
		if e.MapTo(l.formula, outs, args[:2*l.gates+1]...); wHR.Present() {
			multiply(e, state.hidden, outs[0], wHR, addend{})
		}
	}
	return state.hidden
}

// step returns the hidden state, and the cell if there is one, after one input.
func (l *recurrentLayer) step(s *Scope, input, hidden, cell *Tensor) (newHidden, newCell *Tensor) {
	checkRank("input", input, 2, 2)
	checkRank("hx", hidden, 2, 2)
	for _, t := range [...]*Tensor{hidden, cell} {
		checkSizes("hx", t, input.Size(0), hidden.Size(1))
		checkDType("hx", t, input.DType())
	}
	l.check(input.DType(), input.Size(1), hidden.Size(1), hidden.Size(1))
	e := on(s, input)
	if newHidden = e.Empty(input.DType(), sizesOf(hidden), nil); cell != nil {
		newCell = e.Empty(input.DType(), sizesOf(cell), nil)
	}
	l.run(e, e.Insert(e.Operand(newHidden), 0, 1), e.Operand(newCell), e.Insert(e.Operand(input), 0, 1),
		recurrentState{e.Operand(hidden), e.Operand(cell)}, false)
	return newHidden, newCell
}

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
func (r *recurrentStack) run(s *Scope, input, hidden, cell *Tensor, batchFirst bool) (out, lastHidden, lastCell *Tensor) {
	if checkRank("input", input, 3, 3); batchFirst {
		input = transpose(s, input, 0, 1)
	}
	if input.Size(0) == 0 {
		failf("input", errShape, "the sequence is empty")
	}
	out, lastHidden, lastCell = r.runOver(s, input, hidden, cell, []stretch{{steps: input.Size(0), batch: input.Size(1)}})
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
			if i > 0 {
				input = dropout(s, out, r.dropout, r.train && r.dropout != 0)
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

// hiddenAndCell returns the two parts of an LSTM's state.
func hiddenAndCell(hx []*Tensor) (hidden, cell *Tensor) {
	if len(hx) != 2 {
		failf("hx", errArgument, "want a hidden state and a cell, got %d tensors", len(hx))
	}
	return hx[0], hx[1]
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

//aten:matmul lstm_cell(Tensor input, Tensor[] hx, Tensor w_ih, Tensor w_hh, Tensor? b_ih=None, Tensor? b_hh=None) -> (Tensor, Tensor)
func lstmStep(s *Scope, input *Tensor, hx []*Tensor, wIH, wHH, bIH, bHH *Tensor) (_, _ *Tensor) {
	hidden, cell := hiddenAndCell(hx)
	return (&recurrentLayer{lstmCell, wIH, wHH, bIH, bHH, nil}).step(s, input, hidden, cell)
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

//aten:matmul gru_cell(Tensor input, Tensor hx, Tensor w_ih, Tensor w_hh, Tensor? b_ih=None, Tensor? b_hh=None) -> Tensor
func gruStep(s *Scope, input, hx, wIH, wHH, bIH, bHH *Tensor) (_, _ *Tensor) {
	return (&recurrentLayer{gruCell, wIH, wHH, bIH, bHH, nil}).step(s, input, hx, nil)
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

//aten:matmul rnn_tanh_cell(Tensor input, Tensor hx, Tensor w_ih, Tensor w_hh, Tensor? b_ih=None, Tensor? b_hh=None) -> Tensor
func rnnTanhStep(s *Scope, input, hx, wIH, wHH, bIH, bHH *Tensor) (_, _ *Tensor) {
	return (&recurrentLayer{tanhCell, wIH, wHH, bIH, bHH, nil}).step(s, input, hx, nil)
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

//aten:matmul rnn_relu_cell(Tensor input, Tensor hx, Tensor w_ih, Tensor w_hh, Tensor? b_ih=None, Tensor? b_hh=None) -> Tensor
func rnnReluStep(s *Scope, input, hx, wIH, wHH, bIH, bHH *Tensor) (_, _ *Tensor) {
	return (&recurrentLayer{reluCell, wIH, wHH, bIH, bHH, nil}).step(s, input, hx, nil)
}
