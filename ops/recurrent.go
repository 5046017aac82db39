package ops

import (
	"github.com/aten/aten/backend"
	"github.com/aten/aten/internal/idiom"
	"github.com/aten/aten/internal/lower"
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

// hiddenAndCell returns the two parts of an LSTM's state.
func hiddenAndCell(hx []*Tensor) (hidden, cell *Tensor) {
	if len(hx) != 2 {
		failf("hx", errArgument, "want a hidden state and a cell, got %d tensors", len(hx))
	}
	return hx[0], hx[1]
}

//aten:matmul lstm_cell(Tensor input, Tensor[] hx, Tensor w_ih, Tensor w_hh, Tensor? b_ih=None, Tensor? b_hh=None) -> (Tensor, Tensor)
func lstmStep(s *Scope, input *Tensor, hx []*Tensor, wIH, wHH, bIH, bHH *Tensor) (_, _ *Tensor) {
	hidden, cell := hiddenAndCell(hx)
	return (&recurrentLayer{lstmCell, wIH, wHH, bIH, bHH, nil}).step(s, input, hidden, cell)
}

//aten:matmul gru_cell(Tensor input, Tensor hx, Tensor w_ih, Tensor w_hh, Tensor? b_ih=None, Tensor? b_hh=None) -> Tensor
func gruStep(s *Scope, input, hx, wIH, wHH, bIH, bHH *Tensor) (_, _ *Tensor) {
	return (&recurrentLayer{gruCell, wIH, wHH, bIH, bHH, nil}).step(s, input, hx, nil)
}

//aten:matmul rnn_tanh_cell(Tensor input, Tensor hx, Tensor w_ih, Tensor w_hh, Tensor? b_ih=None, Tensor? b_hh=None) -> Tensor
func rnnTanhStep(s *Scope, input, hx, wIH, wHH, bIH, bHH *Tensor) (_, _ *Tensor) {
	return (&recurrentLayer{tanhCell, wIH, wHH, bIH, bHH, nil}).step(s, input, hx, nil)
}

//aten:matmul rnn_relu_cell(Tensor input, Tensor hx, Tensor w_ih, Tensor w_hh, Tensor? b_ih=None, Tensor? b_hh=None) -> Tensor
func rnnReluStep(s *Scope, input, hx, wIH, wHH, bIH, bHH *Tensor) (_, _ *Tensor) {
	return (&recurrentLayer{reluCell, wIH, wHH, bIH, bHH, nil}).step(s, input, hx, nil)
}
