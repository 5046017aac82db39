package backend

// This file has the jobs that shared code can also make out of the others.
// Unless one says otherwise, its inputs have one float dtype, and it computes in that dtype's wide type.

// A Window places a kernel over three spatial dimensions; jobs with fewer have leading ones of size 1.
// Along each, tap k of output position o reads input position o*Stride - Padding + k*Dilation.
// The output's sizes say how many positions there are.
type Window struct {
	Stride, Padding, Dilation [3]int
}

// Conv correlates In [N, C, D, H, W] with Weight [O, C/Groups, KD, KH, KW] into Out [N, O, OD, OH, OW].
// Taps outside the input read zero. Padding may be negative. The inputs may be integers.
type Conv struct {
	Window
	Groups          int
	In, Weight, Out Operand
	Epilogue        Epilogue
}

// Pool takes the maximum or the mean of each window of In [N, C, D, H, W] into Out [N, C, OD, OH, OW].
// Taps outside the input are left out. The input may be integers, whose mean rounds toward zero.
type Pool struct {
	Window
	Kernel  [3]int
	In, Out Operand

	Max bool
	// Indices, optional and only for a maximum, is an Int64 operand shaped like Out. It gets the row-major
	// position in [D, H, W] of the last NaN, or else of the first tap that equals the result.
	Indices Operand

	// A mean divides by Divisor if that is not 0. Otherwise it divides by the number of
	// taps in the input or, with CountPadding, within Padding of either end of it.
	Divisor      int
	CountPadding bool
}

// Softmax stores the softmax of In along its last dimension, or with Log its logarithm.
// There are at least two dimensions, and Out may have any float dtype.
type Softmax struct {
	Log     bool
	In, Out Operand
}

// Norm stores (x - mean) * rstd * Weight + Bias, where mean and rstd = 1/sqrt(variance + Epsilon) are taken
// over the dimensions from Kept on. With RMS, the mean is taken to be 0. At least one dimension is kept,
// and at least one is not. Each operand may have any float dtype; In's decides the type of the computation.
type Norm struct {
	Kept         int
	Epsilon      float64
	RMS          bool
	In, Out      Operand
	Weight, Bias Operand // optional, of In's sizes
	Mean, Rstd   Operand // optional outputs, of the kept sizes
	Epilogue     Epilogue
}

// Attention stores softmax(Scale * Q Kᵀ + Mask) V, without holding the whole matrix of scores.
//
// Q is [B, H, L, E], K is [B, G, S, E], V is [B, G, S, F] and Out is [B, H, L, F]. Query head h uses key
// head h / (H/G). A query whose scores are all -Inf gives zeros.
type Attention struct {
	Q, K, V, Out Operand
	Mask         Operand // optional, [B, H, L, S]: any float dtype, or Bool, where false stands for -Inf
	Causal       bool    // query l sees only keys s <= l
	Scale        float64
}
