package ops

import (
	"github.com/aten/aten/backend"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// A packed sequence has the first step of every sequence in a batch, then the second of those that have one, and so
// on. The longest sequence comes first. Its batch sizes, the rows of each step, are usually on the CPU whatever the
// device of the rows, so the operators are of the kind that allows for that.

// A stretch is some steps in a row that have the same batch size.
type stretch struct {
	step, row    int // the first of each
	steps, batch int
}

// of returns the stretch's rows of a packed tensor, as [steps, batch, ...].
func (at stretch) of(e lower.Engine, packed *Tensor) backend.Operand {
	rows := e.Insert(e.Narrow(e.Operand(packed), 0, at.row, at.batch), 0, at.steps)
	rows.Strides[0] = at.batch * packed.Stride(0)
	return rows
}

// within returns the stretch's part of a padded tensor [steps, batch, ...].
func (at stretch) within(e lower.Engine, padded *Tensor) backend.Operand {
	return e.Narrow(e.Narrow(e.Operand(padded), 0, at.step, at.steps), 1, 0, at.batch)
}

// fallingCounts returns the elements of an Int64 list, which must be from 1 to most and must not rise.
func fallingCounts(s *Scope, arg string, t *Tensor, most int) []int {
	checkRank(arg, t, 1, 1)
	checkDType(arg, t, tensor.Int64)
	if t.Numel() == 0 {
		failf(arg, errShape, "the list is empty")
	}
	counts := integersOf(s, arg, t)
	for i, count := range counts {
		if count < 1 || count > most {
			failf(arg, errArgument, "element %d is %d, and not in [1, %d]; they must not rise", i, count, most)
		}
		most = count
	}
	return counts
}

// conjugate returns, for each number below the first of some falling counts, how many counts are above it.
// It turns the lengths of sequences into batch sizes, and back.
func conjugate(counts []int) []int {
	above, n := make([]int, counts[0]), len(counts)
	for i := range above {
		for counts[n-1] <= i {
			n--
		}
		above[i] = n
	}
	return above
}

// stretchesIn returns the stretches of some batch sizes, and the number of rows in all.
func stretchesIn(batchSizes []int) (stretches []stretch, rows int) {
	for step, batch := range batchSizes {
		if step == 0 || batch != batchSizes[step-1] {
			stretches = append(stretches, stretch{step: step, row: rows, batch: batch})
		}
		stretches[len(stretches)-1].steps++
		rows = cappedSum(rows, batch)
	}
	return stretches, rows
}

// packing checks that batchSizes describe the rows of data, and returns them and their stretches.
func packing(s *Scope, batchSizes, data *Tensor) ([]int, []stretch) {
	checkRank("data", data, 1, tensor.MaxRank-1)
	sizes := fallingCounts(s, "batch_sizes", batchSizes, min(data.Size(0), maxPieces))
	stretches, rows := stretchesIn(sizes)
	if rows != data.Size(0) {
		failf("batch_sizes", errShape, "they add up to %d, and data has %d rows", rows, data.Size(0))
	}
	return sizes, stretches
}

// listLike returns values as an Int64 tensor on the device of like.
func listLike(s *Scope, like *Tensor, values []int) *Tensor {
	data := make([]byte, len(values)*tensor.Int64.Size())
	for i, v := range values {
		tensor.Int64.Store(data, i, tensor.IntScalar(int64(v)))
	}
	return s.Adopt(like.Pool().FromBytes(tensor.Int64, data, []int{len(values)}))
}

//aten:copy _pack_padded_sequence(Tensor input, Tensor lengths, bool batch_first) -> (Tensor, Tensor) as PackPaddedSequence
func packPadded(s *Scope, input, lengths *Tensor, batchFirst bool) (data, batchSizes *Tensor) {
	if checkRank("input", input, 2, tensor.MaxRank); input.Numel() == 0 {
		failf("input", errShape, "sizes %v are empty", input.Sizes())
	}
	if batchFirst {
		input = transpose(s, input, 0, 1)
	}
	checkSizes("lengths", lengths, input.Size(1))
	e, sizes := on(s, input), conjugate(fallingCounts(s, "lengths", lengths, min(input.Size(0), maxPieces)))
	stretches, rows := stretchesIn(sizes)
	data = e.Empty(input.DType(), e.Concat([]int{rows}, sizesOf(input)[2:]), nil)
	for _, at := range stretches {
		e.Copy(at.of(e, data), at.within(e, input))
	}
	return data, listLike(s, lengths, sizes)
}

//aten:copy _pad_packed_sequence(Tensor data, Tensor batch_sizes, bool batch_first, Scalar padding_value, int total_length) -> (Tensor, Tensor) as PadPackedSequence
func padPacked(s *Scope, data, batchSizes *Tensor, batchFirst bool, paddingValue Scalar, totalLength int,
) (padded, lengths *Tensor) {
	sizes, stretches := packing(s, batchSizes, data)
	if totalLength <= 0 {
		totalLength = len(sizes)
	} else if totalLength < len(sizes) {
		failf("total_length", errArgument, "%d is less than the longest sequence, %d", totalLength, len(sizes))
	}
	e := on(s, data)
	padded = e.Empty(data.DType(), e.Concat([]int{totalLength, sizes[0]}, sizesOf(data)[1:]), nil)
	filled(s, padded, paddingValue)
	for _, at := range stretches {
		e.Copy(at.within(e, padded), at.of(e, data))
	}
	if batchFirst {
		padded = transpose(s, padded, 0, 1)
	}
	return padded, listLike(s, batchSizes, conjugate(sizes))
}
