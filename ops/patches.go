package ops

import (
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// patches are the places of a kernel in an image. Their columns are [N, C*taps, positions], with or without the N.
type patches struct {
	backend.Window
	kernel, positions [3]int
}

func newPatches(image [3]int, kernelSize, dilation, padding, stride []int) patches {
	for _, list := range [...][]int{kernelSize, dilation, padding, stride} {
		if len(list) != 2 {
			failf("kernel_size", errArgument, "it, dilation, padding and stride need 2 values each, got %v",
				slices.Clone(list))
		}
	}
	p := patches{Window: newWindow(2, stride, padding, dilation), kernel: perAxis("kernel_size", kernelSize, 2, 1)}
	p.positions = windowPositions(&p.Window, image, p.kernel, false)
	return p
}

// split returns columns as [N, C, KD, KH, KW, OD, OH, OW], as [lower.Engine.Taps] has them.
func (p *patches) split(e lower.Engine, columns *Tensor) backend.Operand {
	n, channels := 1, columns.Size(-2)/tensor.Numel(p.kernel[:])
	if columns.Dim() == 3 {
		n = columns.Size(0)
	}
	return splitDims(e, columns, e.Concat([]int{n, channels}, p.kernel[:], p.positions[:]))
}

// checkImages fails unless self has from rank to rank+1 dimensions, of which only a batch may be empty.
func checkImages(self *Tensor, rank int) {
	if checkRank("self", self, rank, rank+1); slices.Contains(sizesOf(self)[self.Dim()-rank:], 0) {
		failf("self", errShape, "the last %d of sizes %v must not be 0", rank, self.Sizes())
	}
}

//aten:pointwise im2col(Tensor self, int[2] kernel_size, int[2] dilation, int[2] padding, int[2] stride) -> Tensor
//aten:pointwise im2col.out(Tensor self, int[2] kernel_size, int[2] dilation, int[2] padding, int[2] stride, *, Tensor(a!) out) -> Tensor(a!)
func im2col(s *Scope, self *Tensor, kernelSize, dilation, padding, stride []int) *Tensor {
	checkImages(self, 3)
	p := newPatches(spatialSizes(self, 2), kernelSize, dilation, padding, stride)
	batch, channels := sizesOf(self)[:self.Dim()-3], self.Size(-3)
	e := on(s, self)
	lower.Check(tensor.CheckSizes(e.Concat([]int{channels}, p.kernel[:], p.positions[:])))
	sizes := e.Concat(batch, []int{channels * tensor.Numel(p.kernel[:]), tensor.Numel(p.positions[:])})
	out := e.Empty(self.DType(), sizes, nil)
	if out.Numel() > 0 {
		e.Copy(p.split(e, out), e.Unfold(volumeOf(e, self, 2), &p.Window, p.kernel, p.positions))
	}
	return out
}

// accumulate adds columns into taps, a view of an image.
// Taps that are less than a stride apart never meet, and share a job.
func (p *patches) accumulate(e lower.Engine, taps, columns backend.Operand) {
	high, wide := (p.Stride[1]-1)/p.Dilation[1]+1, (p.Stride[2]-1)/p.Dilation[2]+1
	for row := 0; row < p.kernel[1]; row += high {
		for column := 0; column < p.kernel[2]; column += wide {
			part := func(o backend.Operand) backend.Operand {
				o = e.Narrow(o, 3, row, min(high, p.kernel[1]-row))
				return e.Narrow(o, 4, column, min(wide, p.kernel[2]-column))
			}
			sums := part(taps)
			e.Store(plus, sums, e.From(sums), e.From(part(columns)))
		}
	}
}

//aten:pointwise col2im(Tensor self, SymInt[2] output_size, int[2] kernel_size, int[2] dilation, int[2] padding, int[2] stride) -> Tensor
//aten:pointwise col2im.out(Tensor self, SymInt[2] output_size, int[2] kernel_size, int[2] dilation, int[2] padding, int[2] stride, *, Tensor(a!) out) -> Tensor(a!)
func col2im(s *Scope, self *Tensor, outputSize, kernelSize, dilation, padding, stride []int) *Tensor {
	if checkImages(self, 2); len(outputSize) != 2 {
		failf("output_size", errArgument, "want 2 sizes, got %v", slices.Clone(outputSize))
	}
	image := perAxis("output_size", outputSize, 2, 1)
	p := newPatches(image, kernelSize, dilation, padding, stride)
	lower.Check(tensor.CheckSizes(p.positions[:]))
	taps := tensor.Numel(p.kernel[:])
	if self.Size(-2)%taps != 0 || self.Size(-1) != tensor.Numel(p.positions[:]) {
		failf("self", errShape, "sizes %v are not columns of %d taps at %d by %d positions",
			self.Sizes(), taps, p.positions[1], p.positions[2])
	}
	e := on(s, self)
	sizes := e.Concat(sizesOf(self)[:self.Dim()-2], []int{self.Size(-2) / taps}, outputSize)
	out := e.Empty(self.DType(), sizes, nil)
	if out.Numel() == 0 {
		return out
	}
	result := volumeOf(e, out, 2)
	sums, direct := result, p.Padding == [3]int{} && !self.DType().IsHalf()
	if !direct {
		sums = e.Temp(self.DType().Wide(), result.Sizes[0], result.Sizes[1],
			1, image[1]+2*p.Padding[1], image[2]+2*p.Padding[2])
	}
	e.Store(lower.Identity, sums, lower.Float(0, sums.DType))
	p.accumulate(e, e.Taps(sums, &p.Window, p.kernel, p.positions), p.split(e, self))
	if !direct {
		e.Copy(result, e.Narrow(e.Narrow(sums, 3, p.Padding[1], image[1]), 4, p.Padding[2], image[2]))
	}
	return out
}
