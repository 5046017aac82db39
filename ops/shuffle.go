package ops

import (
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// shuffled returns a new tensor of the given sizes, in the format that self suggests. Its elements are
// those of self, with the dimensions from lead on cut into parts, and the first of those put in the given order.
func shuffled(s *Scope, self *Tensor, sizes []int, lead int, parts, order []int) *Tensor {
	e := on(s, self)
	out := e.Empty(self.DType(), sizes, formatStrides(sizes, suggestedFormat(self)))
	if out.Numel() == 0 {
		return out
	}
	dims := e.Ints(lead + len(parts))
	for d := range dims {
		if dims[d] = d; d >= lead && d < lead+len(order) {
			dims[d] = lead + order[d-lead]
		}
	}
	moved := e.Permute(splitDims(e, self, e.Concat(sizes[:lead], parts)), dims...)
	e.Copy(splitDims(e, out, moved.Sizes), moved)
	return out
}

// imageSizes checks a shuffle of pixels, and
// returns how many dimensions come before the channels, and the sizes from there on.
func imageSizes(arg string, self *Tensor, factor int) (lead, channels, height, width int) {
	if checkRank("self", self, 3, tensor.MaxRank); factor < 1 || factor > maxWindow {
		failf(arg, errArgument, "%d is not in [1, %d]", factor, maxWindow)
	}
	return self.Dim() - 3, self.Size(-3), self.Size(-2), self.Size(-1)
}

//aten:pointwise pixel_shuffle(Tensor self, int upscale_factor) -> Tensor
func pixelShuffle(s *Scope, self *Tensor, upscaleFactor int) *Tensor {
	r := upscaleFactor
	lead, c, h, w := imageSizes("upscale_factor", self, r)
	if c%(r*r) != 0 {
		failf("self", errShape, "its %d channels are not a multiple of %d squared", c, r)
	}
	c /= r * r
	parts := []int{c, r, r, h, w}
	lower.Check(tensor.CheckSizes(parts))
	sizes := on(s, self).Concat(sizesOf(self)[:lead], []int{c, h * r, w * r})
	return shuffled(s, self, sizes, lead, parts, []int{0, 3, 1, 4, 2})
}

//aten:pointwise pixel_unshuffle(Tensor self, int downscale_factor) -> Tensor
func pixelUnshuffle(s *Scope, self *Tensor, downscaleFactor int) *Tensor {
	r := downscaleFactor
	lead, c, h, w := imageSizes("downscale_factor", self, r)
	if h%r != 0 || w%r != 0 {
		failf("self", errShape, "its height %d and width %d are not both multiples of %d", h, w, r)
	}
	parts := []int{c, h / r, r, w / r, r}
	lower.Check(tensor.CheckSizes(parts))
	sizes := on(s, self).Concat(sizesOf(self)[:lead], []int{c * r * r, h / r, w / r})
	return shuffled(s, self, sizes, lead, parts, []int{0, 2, 4, 1, 3})
}

//aten:pointwise channel_shuffle(Tensor self, SymInt groups) -> Tensor
func channelShuffle(s *Scope, self *Tensor, groups int) *Tensor {
	if checkRank("self", self, 3, tensor.MaxRank); groups < 1 || self.Size(1)%groups != 0 {
		failf("groups", errArgument, "%d channels cannot be split into %d groups", self.Size(1), groups)
	}
	parts := on(s, self).Concat([]int{groups, self.Size(1) / groups}, sizesOf(self)[2:])
	return shuffled(s, self, sizesOf(self), 1, parts, []int{1, 0})
}
