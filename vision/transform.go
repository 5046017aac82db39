package vision

import (
	"fmt"
	"math"
	"slices"

	"github.com/aten/aten"
	"github.com/aten/aten/with"
)

// An Interpolation is a way to resize. Each is antialiased, as in torchvision and Pillow.
type Interpolation uint8

// The interpolations.
const (
	Bilinear Interpolation = iota
	Bicubic
)

// A Preset is the preparation that a classifier was trained with: the fields of torchvision's weights.transforms().
type Preset struct {
	Resize        int // the length of the shorter side
	Crop          int // the side of the square that is kept
	Interpolation Interpolation
	Mean, Std     []float32
}

// ImageNet returns the most usual preset. Many newer weights differ from it only in Resize, which is then 232.
func ImageNet() Preset {
	return Preset{Resize: 256, Crop: 224, Mean: []float32{0.485, 0.456, 0.406}, Std: []float32{0.229, 0.224, 0.225}}
}

// Apply resizes, crops and normalises x.
func (p Preset) Apply(s *aten.Scope, x *aten.Tensor) *aten.Tensor {
	x = CenterCrop(s, ResizeShorter(s, x, p.Resize, p.Interpolation), p.Crop, p.Crop)
	return Normalize(s, x, p.Mean, p.Std)
}

// isImage reports whether s can go on with x, and leaves the reason in s if not.
func isImage(s *aten.Scope, x *aten.Tensor) bool {
	if !x.Live() {
		s.Fail(aten.ErrReleased)
	} else if x.Dim() < 3 || x.Size(-1) == 0 || x.Size(-2) == 0 {
		s.Fail(fmt.Errorf("%w: sizes %v do not end in the channels, height and width of an image with pixels",
			aten.ErrShape, x.Sizes()))
	}
	return s.Err() == nil
}

// Resize is torchvision's Resize((height, width)), for uint8 or floats.
func Resize(s *aten.Scope, x *aten.Tensor, height, width int, how Interpolation) *aten.Tensor {
	if !isImage(s, x) {
		return nil
	}
	batch := s.Flatten(s.Unsqueeze(x, 0), with.EndDim(-4))
	switch how {
	case Bilinear:
		batch = s.UpsampleBilinear2dAA(batch, []int{height, width}, false)
	case Bicubic:
		batch = s.UpsampleBicubic2dAA(batch, []int{height, width}, false)
	default:
		s.Fail(fmt.Errorf("%w: %d is not an Interpolation", aten.ErrArgument, how))
	}
	return s.Reshape(batch, append(x.Sizes()[:x.Dim()-2], height, width))
}

// ResizeShorter is torchvision's Resize(size): the shorter side gets that length, and the other keeps its proportion.
func ResizeShorter(s *aten.Scope, x *aten.Tensor, size int, how Interpolation) *aten.Tensor {
	if !isImage(s, x) {
		return nil
	}
	shorter := float64(min(x.Size(-2), x.Size(-1)))
	scaled := func(d int) int { return int(float64(size) * float64(x.Size(d)) / shorter) }
	return Resize(s, x, scaled(-2), scaled(-1), how)
}

// CenterCrop is torchvision's CenterCrop((height, width)). The result is a view of x,
// unless x is too small; it is then padded with zeros.
func CenterCrop(s *aten.Scope, x *aten.Tensor, height, width int) *aten.Tensor {
	if !isImage(s, x) {
		return nil
	}
	down, across := max(height-x.Size(-2), 0), max(width-x.Size(-1), 0)
	if down > 0 || across > 0 {
		if x = s.ConstantPadNd(x, []int{across / 2, across - across/2, down / 2, down - down/2}); s.Err() != nil {
			return nil
		}
	}
	margin := func(spare int) int { return int(math.RoundToEven(float64(spare) / 2)) }
	return crop(s, x, margin(x.Size(-2)-height), margin(x.Size(-1)-width), height, width)
}

func crop(s *aten.Scope, x *aten.Tensor, top, left, height, width int) *aten.Tensor {
	return s.Narrow(s.Narrow(x, -2, top, height), -1, left, width)
}

// Normalize returns (x - mean) / std, with a mean and a std for each channel or one for all.
// Integers are first divided by 255, as by torchvision's ToTensor, and give float32.
func Normalize(s *aten.Scope, x *aten.Tensor, mean, std []float32) *aten.Tensor {
	if !isImage(s, x) {
		return nil
	}
	if slices.Contains(std, 0) {
		s.Fail(fmt.Errorf("%w: std %v has a zero", aten.ErrArgument, std))
	}
	if x.DType().IsInt() {
		x = s.DivScalar(s.Contiguous(x), 255)
	}
	perChannel := func(values []float32) *aten.Tensor {
		return s.ToOther(s.Adopt(aten.FromSlice(values, len(values), 1, 1)), x)
	}
	return s.DivInPlace(s.Sub(x, perChannel(mean)), perChannel(std))
}
