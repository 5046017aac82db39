package vision

import (
	"fmt"
	"image"
	"image/color"

	"github.com/aten/aten"
	"github.com/aten/aten/with"
)

// FromImage returns a copy of img's red, green and blue as a uint8 CPU tensor, with whatever strides are quickest to
// make. As in Pillow's convert("RGB"), grey is repeated, and alpha is dropped without being multiplied in.
func FromImage(img image.Image) (*aten.Tensor, error) {
	if img == nil {
		return nil, fmt.Errorf("%w: the image is nil", aten.ErrArgument)
	}
	var s aten.Scope
	defer s.Close()
	return s.Keep(colors(&s, img)), s.Err()
}

func colors(s *aten.Scope, img image.Image) *aten.Tensor {
	bounds := img.Bounds()
	if bounds.Empty() {
		return s.Empty([]int{3, max(bounds.Dy(), 0), max(bounds.Dx(), 0)}, with.DType(aten.Uint8))
	}
	switch img := img.(type) {
	case *image.NRGBA:
		return s.Narrow(s.Clone(pixels(s, img.Pix, img.Stride, 4, bounds.Size())), 0, 0, 3)
	case *image.RGBA:
		// Opaque pixels are the same multiplied or not. This is many times quicker than img.Opaque.
		alpha := s.Select(pixels(s, img.Pix, img.Stride, 4, bounds.Size()), 0, 3)
		if s.Item(s.Min(alpha)).Int() == 255 {
			return colors(s, (*image.NRGBA)(img))
		}
	case *image.Paletted:
		return fromPalette(s, img)
	case *image.Gray:
		return s.Repeat(pixels(s, img.Pix, img.Stride, 1, bounds.Size()), []int{3, 1, 1})
	case *image.YCbCr:
		if bounds.Min.X >= 0 && bounds.Min.Y >= 0 {
			return fromYCbCr(s, img)
		}
	}
	plain := image.NewNRGBA(bounds)
	for y := bounds.Min.Y; y < bounds.Max.Y; y++ {
		for x := bounds.Min.X; x < bounds.Max.X; x++ {
			plain.SetNRGBA(x, y, color.NRGBAModel.Convert(img.At(x, y)).(color.NRGBA))
		}
	}
	return colors(s, plain)
}

// fromPalette looks up each pixel. One that is past the end of the palette is black.
func fromPalette(s *aten.Scope, img *image.Paletted) *aten.Tensor {
	var table [256][4]uint8
	for i, entry := range img.Palette[:min(len(img.Palette), len(table))] {
		c := color.NRGBAModel.Convert(entry).(color.NRGBA)
		table[i] = [4]uint8{c.R, c.G, c.B, c.A}
	}
	words := s.ViewDType(s.Adopt(aten.FromNested(table)), aten.Int32)
	indices := s.ToDType(pixels(s, img.Pix, img.Stride, 1, img.Rect.Size()), aten.Int32)
	rgba := s.ViewDType(s.Embedding(words, s.Select(indices, 0, 0)), aten.Uint8)
	return s.Narrow(s.Permute(rgba, []int{2, 0, 1}), 0, 0, 3)
}

// pixels returns a view of interleaved pixels, whose rows are stride bytes apart.
func pixels(s *aten.Scope, pix []uint8, stride, channels int, size image.Point) *aten.Tensor {
	return s.Adopt(aten.WrapStrided(pix, []int{channels, size.Y, size.X}, []int{1, stride, channels}))
}
