package backend

import (
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

// A Map is a pointwise program with its inputs and scalars.
type Map struct {
	Program *expr.Program
	In      []Operand       // one for each of Program.Inputs, all of the same sizes
	Params  []tensor.Scalar // one for each of Program.Params; Bits converts it to that type
}

// Pointwise evaluates a program at every coordinate.
//
// There is at least one dimension. They are ordered by the first output's strides, largest first, and merged
// where every operand allows. An output may be exactly an input: same block, offset, strides and element size.
// If the program has a Check, the primitive waits for the work and returns an [expr.Fault] if it failed.
type Pointwise struct {
	Map
	Out []Operand // one for each of Program.Outputs, of the inputs' sizes
}

// A Combiner merges two values. Max and Min give NaN if either is NaN.
// For Bool, Sum and Max are "or", and Prod and Min are "and".
type Combiner uint8

// The combiners.
const (
	Sum Combiner = iota
	Prod
	Max
	Min
	// Replace keeps the later value. Only Scatter uses it.
	Replace
)

// Reduce evaluates a program with one output, and combines the values along the dimensions from Kept on.
//
// It accumulates in the wide type of that output, pairwise or in a wider type, so that long sums stay
// accurate. At least one dimension is kept and at least one is reduced, though either may have size 1.
// Each group is merged where every operand allows. Checks fail as in Pointwise.
type Reduce struct {
	Map
	Op      Combiner
	Kept    int
	Divisor float64 // if not 0, divides a float Sum before it is stored
	Out     Operand // any dtype; its sizes are the kept ones
	// Indices, optional and only for Max and Min, is an Int64 operand shaped like Out. It gets the row-major
	// position, among the reduced elements, of the first NaN or else of the first that equals the result.
	Indices Operand
}

// Scan stores each running result along the last dimension, accumulating in the wide type or a wider one.
// In and Out have the same sizes and dtype, and at least two dimensions.
type Scan struct {
	Op      Combiner
	In, Out Operand
}

// Sort orders along the last dimension, stably, with NaN above everything and both zeros equal.
// The outputs may be shorter there than In, and then get the first elements of the order.
// There are at least two dimensions.
type Sort struct {
	In         Operand
	Descending bool
	Values     Operand // of In's dtype
	Indices    Operand // Int64: where each value was along the dimension
	// Skip is how many of the first results are not needed. A backend may store them or leave them as they are.
	Skip int
}

// Scatter combines each element of In into the element of Out that lies Offsets elements after the current one.
//
// The three have the same sizes, with at least one dimension. An element is skipped if its offset is negative
// or leads outside Out's window. Elements that meet are combined in row-major order (float sums and products may
// be regrouped, in the same way on every run), in the wide type or with rounding at each step.
type Scatter struct {
	Op      Combiner
	In      Operand
	Offsets Operand // Int64
	Out     Operand // of In's dtype; read as well as written, and with a Window
	Unique  bool    // no two elements meet
	// Distinct has bit d set if elements that differ in coordinate d never meet.
	Distinct uint64
}

// An Epilogue is a pointwise program that a result passes through before it is stored. It has one output, and
// no Check, Gather or Index. Its input 0 is the unrounded result, in its wide type, so In[0] is absent; the others
// have the sizes of the job's output. The zero Epilogue stores the result as it is, in the
// dtype of the job's inputs or in their wide type.
type Epilogue = Map

// MatMul multiplies A [..., M, K] by B [..., K, N] into Out [..., M, N], accumulating in the wide type.
// The three have the same batch sizes, with at least one batch dimension. A and B have the same dtype, not Bool.
type MatMul struct {
	A, B, Out Operand
	Epilogue  Epilogue
}
