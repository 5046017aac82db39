package vision

import (
	"image"

	"github.com/aten/aten"
	"github.com/aten/aten/with"
)

// subsampling has how many pixels share one sample of colour, across and down.
var subsampling = map[image.YCbCrSubsampleRatio]image.Point{
	image.YCbCrSubsampleRatio422: {2, 1}, image.YCbCrSubsampleRatio420: {2, 2}, image.YCbCrSubsampleRatio440: {1, 2},
	image.YCbCrSubsampleRatio411: {4, 1}, image.YCbCrSubsampleRatio410: {4, 2},
}

// fromYCbCr converts what image/jpeg decodes, by JFIF's formulas.
func fromYCbCr(s *aten.Scope, img *image.YCbCr) *aten.Tensor {
	size := img.Rect.Size()
	y := s.AddScalar(pixels(s, img.Y, img.YStride, 1, size), 0.5) // so that truncating rounds
	cb, cr := chroma(s, img, img.Cb), chroma(s, img, img.Cr)
	rgb := s.Empty([]int{3, size.Y, size.X}, with.DType(aten.Uint8))
	store := func(channel int, sum *aten.Tensor) {
		s.CopyInPlace(s.Narrow(rgb, 0, channel, 1), s.ClampInPlace(sum, with.Min(0), with.Max(255)))
	}
	// The sums reuse memory that is already in the cache.
	green := s.SubInPlace(s.Sub(y, cb, with.Alpha(0.344136)), cr, with.Alpha(0.714136))
	store(1, green)
	store(0, s.AddOut(y, cr, green, with.Alpha(1.402)))
	store(2, s.AddInPlace(y, cb, with.Alpha(1.772)))
	return rgb
}

// chroma returns one of img's planes of colour, centred on zero and with a value for each pixel. Package image
// repeats samples. Like libjpeg, which models were trained on, this interpolates between them if they are 2 apart.
func chroma(s *aten.Scope, img *image.YCbCr, plane []uint8) *aten.Tensor {
	r := img.Rect
	step, ok := subsampling[img.SubsampleRatio]
	if !ok {
		return s.SubScalar(pixels(s, plane, img.CStride, 1, r.Size()), 128.0)
	}
	count := image.Pt((r.Max.X-1)/step.X-r.Min.X/step.X+1, (r.Max.Y-1)/step.Y-r.Min.Y/step.Y+1)
	samples := s.Unsqueeze(s.SubScalar(pixels(s, plane, img.CStride, 1, count), 128.0), 0)
	if sizes := []int{count.Y * step.Y, count.X * step.X}; step.X <= 2 {
		samples = s.UpsampleBilinear2d(samples, sizes, false)
	} else {
		samples = s.UpsampleNearest2d(samples, sizes)
	}
	return crop(s, s.Select(samples, 0, 0), r.Min.Y%step.Y, r.Min.X%step.X, r.Dy(), r.Dx())
}
