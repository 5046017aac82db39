// Package vision converts between images and tensors, and prepares them for vision models as torchvision does.
//
//	x := vision.ImageNet().Apply(s, s.Adopt(vision.FromImage(picture))) // float32[3, 224, 224]
//
// An image is a tensor with sizes [channels, height, width]. Integers run from 0 to 255, and floats from 0 to 1.
// The transforms also take a batch of images, and run on whichever device it is on.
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
		if img.Opaque() {
			return colors(s, (*image.NRGBA)(img))
		}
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

// pixels returns a view of interleaved pixels, whose rows are stride bytes apart.
func pixels(s *aten.Scope, pix []uint8, stride, channels int, size image.Point) *aten.Tensor {
	return s.Adopt(aten.WrapStrided(pix, []int{channels, size.Y, size.X}, []int{1, stride, channels}))
}

// ToImage returns a copy of an image on any device. One channel gives an [*image.Gray], as does a tensor with only
// a height and a width. Three or four give an [*image.NRGBA]. Values outside the range are clamped.
func ToImage(t *aten.Tensor) (image.Image, error) {
	var s aten.Scope
	defer s.Close()
	if t = Pixels(&s, t); s.Err() != nil {
		return nil, s.Err()
	}
	channels, bounds := t.Size(2), image.Rect(0, 0, t.Size(1), t.Size(0))
	pix, err := aten.ToBytes(t)
	switch {
	case err != nil:
		return nil, err
	case channels == 1:
		return &image.Gray{Pix: pix, Stride: bounds.Dx(), Rect: bounds}, nil
	}
	return &image.NRGBA{Pix: pix, Stride: 4 * bounds.Dx(), Rect: bounds}, nil
}

// Pixels returns what [ToImage] would read, without leaving t's device:
// uint8[height, width, 1] for grey, and otherwise uint8[height, width, 4]. It may be a view of t.
func Pixels(s *aten.Scope, t *aten.Tensor) *aten.Tensor {
	if t.Dim() == 2 {
		t = s.Unsqueeze(t, 0)
	}
	if t.Live() && (t.Dim() != 3 || t.Size(0) != 1 && t.Size(0) != 3 && t.Size(0) != 4) {
		s.Fail(fmt.Errorf("%w: sizes %v are not those of an image with 1, 3 or 4 channels first",
			aten.ErrShape, t.Sizes()))
	}
	if t = toBytes(s, t); s.Err() == nil && t.Size(0) == 3 {
		// Summing whole pixels as words is far quicker than interleaving bytes.
		words := s.NewFull(t, []int{t.Size(1), t.Size(2), 1}, -1<<24, with.DType(aten.Int32))
		for channel, plane := range aten.Rows(s, s.Unsqueeze(t, 3)) {
			s.AddInPlace(words, plane, with.Alpha(1<<(8*channel)))
		}
		return s.ViewDType(words, aten.Uint8)
	}
	return s.Permute(t, []int{1, 2, 0})
}

func toBytes(s *aten.Scope, t *aten.Tensor) *aten.Tensor {
	switch dtype := t.DType(); {
	case dtype == aten.Uint8:
		return t
	case !dtype.IsInt():
		t = s.Round(s.MulScalar(s.NanToNum(s.ToDType(t, aten.Float32)), 255))
	case dtype == aten.Int8:
		t = s.ToDType(t, aten.Int16)
	}
	return clampToBytes(s, t)
}

func clampToBytes(s *aten.Scope, t *aten.Tensor) *aten.Tensor {
	return s.ToDType(s.Clamp(t, with.Min(0), with.Max(255)), aten.Uint8)
}
