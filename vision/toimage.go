package vision

import (
	"encoding/binary"
	"fmt"
	"image"

	"github.com/aten/aten"
	"github.com/aten/aten/tensor"
	"github.com/aten/aten/with"
)

// ToImage returns a copy of an image on any device. One channel gives an [*image.Gray], as does a tensor with only
// a height and a width. Three or four give an [*image.NRGBA]. Values outside the range are clamped.
func ToImage(t *aten.Tensor) (image.Image, error) {
	var s aten.Scope
	defer s.Close()
	if t = asBytes(&s, t); s.Err() != nil {
		return nil, s.Err()
	}
	channels, bounds := t.Size(0), image.Rect(0, 0, t.Size(2), t.Size(1))
	pix, err := download(&s, t)
	switch {
	case err != nil:
		return nil, err
	case channels == 1:
		return &image.Gray{Pix: pix, Stride: bounds.Dx(), Rect: bounds}, nil
	}
	return &image.NRGBA{Pix: pix, Stride: 4 * bounds.Dx(), Rect: bounds}, nil
}

// maxDirect is the most pixels that download makes room for by itself. More are left to aten.ToBytes, which checks that
// the host has that much.
const maxDirect = 1 << 26

// download returns the pixels of an image of bytes, as package image has them.
func download(s *aten.Scope, t *aten.Tensor) ([]uint8, error) {
	if n := t.Numel() / 3; t.Size(0) == 3 && t.Device() == tensor.CPU && n > 0 && n <= maxDirect {
		pix := make([]uint8, 4*n) // it is written in place, which spares a copy
		if packed := s.Permute(t, []int{1, 2, 0}); packed.IsContiguous() {
			return pix, tensor.Borrow(packed, func(rgb []uint8) { addAlpha(pix, rgb) })
		}
		packRGB(s, s.ViewDType(s.Adopt(aten.Wrap(pix, t.Size(1), t.Size(2), 4)), aten.Int32), t)
		return pix, s.Err()
	}
	if t = Pixels(s, t); s.Err() != nil {
		return nil, s.Err()
	}
	return aten.ToBytes(t)
}

// addAlpha widens pixels of three bytes to four. It reads each as a word, which operators can do only if it is aligned.
func addAlpha(rgba, rgb []uint8) {
	const alphas = 0xff000000_ff000000
	order := binary.LittleEndian
	for ; len(rgba) >= 16 && len(rgb) >= 13; rgba, rgb = rgba[16:], rgb[12:] {
		order.PutUint64(rgba, uint64(order.Uint32(rgb))|uint64(order.Uint32(rgb[3:]))<<32|alphas)
		order.PutUint64(rgba[8:], uint64(order.Uint32(rgb[6:]))|uint64(order.Uint32(rgb[9:]))<<32|alphas)
	}
	for i := range len(rgb) / 3 {
		copy(rgba[4*i:], rgb[3*i:][:3])
		rgba[4*i+3] = 0xff
	}
}

// Pixels returns what [ToImage] would read, without leaving t's device:
// uint8[height, width, 1] for grey, and otherwise uint8[height, width, 4]. It may be a view of t.
func Pixels(s *aten.Scope, t *aten.Tensor) *aten.Tensor {
	if t = asBytes(s, t); s.Err() != nil || t.Size(0) != 3 {
		return s.Permute(t, []int{1, 2, 0})
	}
	words := s.NewEmpty(t, []int{t.Size(1), t.Size(2), 1}, with.DType(aten.Int32))
	packRGB(s, words, t)
	return s.ViewDType(words, aten.Uint8)
}

// packRGB stores each pixel of t as an opaque one in int32[height, width, 1].
// Working on whole pixels as words is far quicker than interleaving bytes.
func packRGB(s *aten.Scope, words, t *aten.Tensor) {
	opaque := s.NewFull(t, []int{1}, -1<<24, with.DType(aten.Int32))
	if isPadded(t) {
		rgba := s.AsStrided(t, []int{t.Size(1), t.Size(2), 4}, []int{t.Stride(1), 4, 1})
		s.BitwiseOrOut(s.ViewDType(rgba, aten.Int32), opaque, words)
		return
	}
	sum := opaque
	for channel, plane := range aten.Rows(s, s.Unsqueeze(t, 3)) {
		sum = s.AddOut(sum, plane, words, with.Alpha(1<<(8*channel)))
	}
}

// isPadded reports whether each pixel of three bytes starts an aligned word of its storage, as those of FromImage may.
func isPadded(t *aten.Tensor) bool {
	sizes, strides, offset := t.Layout()
	return t.Numel() > 0 && strides[0] == 1 && strides[2] == 4 && strides[1]%4 == 0 && offset%4 == 0 &&
		offset+tensor.Span(sizes, strides) < t.StorageSize()
}

// asBytes returns an image as uint8[channels, height, width].
func asBytes(s *aten.Scope, t *aten.Tensor) *aten.Tensor {
	if t.Dim() == 2 {
		t = s.Unsqueeze(t, 0)
	}
	if !t.Live() {
		s.Fail(aten.ErrReleased)
	} else if t.Dim() != 3 || t.Size(0) != 1 && t.Size(0) != 3 && t.Size(0) != 4 {
		s.Fail(fmt.Errorf("%w: sizes %v are not those of an image with 1, 3 or 4 channels first",
			aten.ErrShape, t.Sizes()))
	}
	switch dtype := t.DType(); {
	case dtype == aten.Uint8:
		return t
	case !dtype.IsInt():
		t = s.RoundInPlace(s.MulScalarInPlace(s.NanToNum(s.ToDType(t, aten.Float32)), 255))
	case dtype == aten.Int8:
		t = s.ToDType(t, aten.Int16)
	}
	return clampToBytes(s, t)
}

func clampToBytes(s *aten.Scope, t *aten.Tensor) *aten.Tensor {
	return s.ToDType(s.Clamp(t, with.Min(0), with.Max(255)), aten.Uint8)
}
